//go:build unix

package awsconfig_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/hoist-data/hoist/shared/awstest"
	"github.com/hoist-data/hoist/shared/flow"
)

func TestOnlyWhatTheSDKRetriesIsTransient(t *testing.T) {
	for code, transient := range map[string]bool{"ThrottlingException": true, "RequestTimeout": true, "AccessDeniedException": false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"__type": %q}`, code)
		}))
		config := awstest.Config(server.URL)
		config.Retryer = func() aws.Retryer { return retry.AddWithMaxBackoffDelay(retry.NewStandard(), time.Microsecond) }
		client := secretsmanager.NewFromConfig(config)
		// So many use up the SDK's ration of retries.
		for range 100 {
			if _, err := client.GetSecretValue(t.Context(), &secretsmanager.GetSecretValueInput{SecretId: new("a")}); flow.IsTransient(err) != transient {
				t.Fatalf("%s: %v", code, err)
			}
		}
		server.Close()
	}
}
