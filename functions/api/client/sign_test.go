package client

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
)

func TestOnlyAStacksOwnHostGetsASignature(t *testing.T) {
	for host, region := range map[string]string{"ab12.execute-api.eu-north-1.amazonaws.com": "eu-north-1", "ab12.execute-api.eu-north-1.amazonaws.com.example": "", "localhost": ""} {
		if got := GatewayRegion(host); got != region {
			t.Errorf("%s is in %q", host, got)
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); !strings.Contains(got, "/eu-north-1/execute-api/aws4_request") || r.Header.Get("X-Amz-Security-Token") != "session" {
			t.Errorf("the request is signed as %q", got)
		}
	}))
	defer server.Close()
	c := Client{Endpoint: server.URL, Region: "eu-north-1", Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", "session")}
	if err := c.RemoveTask(t.Context(), "a"); err != nil {
		t.Error(err)
	}
}
