// Command lambda is the trigger as a Lambda function.
package main

import (
	"os"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"

	"github.com/hoist-data/hoist/functions/trigger"
	"github.com/hoist-data/hoist/shared/awsstack"
	"github.com/hoist-data/hoist/shared/lambdaenv"
)

func main() {
	env := lambdaenv.Must()
	announcer := trigger.Announcer{Events: eventbridge.NewFromConfig(env.AWS), Metrics: os.Stdout}
	lambda.Start(trigger.Handler{Stack: awsstack.New(env), Announcer: announcer}.Handle)
}
