// Command lambda is the API as a Lambda function.
package main

import (
	"context"
	"log/slog"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/hoist-data/hoist/functions/api"
	"github.com/hoist-data/hoist/functions/api/gateway"
	"github.com/hoist-data/hoist/functions/browse"
	"github.com/hoist-data/hoist/shared/awsstack"
	"github.com/hoist-data/hoist/shared/deployment"
	"github.com/hoist-data/hoist/shared/lambdaenv"
)

type service struct {
	*awsstack.Stack
	browse.Remote
}

func main() {
	env := lambdaenv.Must()
	stack := awsstack.New(env)
	worker := func(ctx context.Context, r browse.Request) (browse.Reply, error) {
		return awsstack.Invoke[browse.Reply](ctx, stack, env.Browse, r)
	}
	routes := &api.API{
		Service: service{Stack: stack, Remote: worker}, Uploads: env.Uploads(), Rejects: env.Files(deployment.Rejects),
		MaxBytes: env.MaxBytes, Wait: api.DefaultWait, Log: slog.Default(),
	}
	lambda.Start(gateway.Handler(routes.Handler()))
}
