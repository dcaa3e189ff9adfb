package client

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"regexp"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

var gatewayHost = regexp.MustCompile(`^[a-z0-9]+\.execute-api\.([a-z0-9-]+)\.amazonaws\.com(\.cn)?$`)

// GatewayRegion is empty unless the host is that of a stack's API.
func GatewayRegion(host string) string {
	if match := gatewayHost.FindStringSubmatch(host); match != nil {
		return match[1]
	}
	return ""
}

func (c Client) authorize(request *http.Request, body []byte) error {
	if c.Credentials == nil {
		request.Header.Set("Authorization", "Bearer "+c.Token)
		return nil
	}
	credentials, err := c.Credentials.Retrieve(request.Context())
	if err != nil {
		return fmt.Errorf("find AWS credentials or, for a stack that uses Cognito, set HOIST_TOKEN: %w", err)
	}
	sum := sha256.Sum256(body)
	return v4.NewSigner().SignHTTP(request.Context(), credentials, request, hex.EncodeToString(sum[:]), "execute-api", c.Region, time.Now())
}
