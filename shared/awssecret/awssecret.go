// Package awssecret keeps secrets in AWS Secrets Manager.
package awssecret

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/hoist-data/hoist/shared/awsconfig"
	"github.com/hoist-data/hoist/shared/deployment"
	"github.com/hoist-data/hoist/shared/flow"
)

const (
	notFound = "ResourceNotFoundException"
	// beingDeleted is the answer for a short while after a secret is deleted.
	beingDeleted = "InvalidRequestException"
)

// Store is a [secret.Store] for the names that start with Prefix.
type Store struct {
	Client *secretsmanager.Client
	Prefix string
	// KMSKey encrypts new secrets, in place of the account's default key.
	KMSKey string
}

// Put implements [secret.Store].
func (s Store) Put(ctx context.Context, name, value string) error {
	// Each write makes a version, of which a secret can have only about 100 in a day.
	if old, err := s.Get(ctx, name); err == nil && old == value {
		return nil
	}
	_, err := flow.Attempt(ctx, flow.Retry{Attempts: 5, FirstWait: time.Second}, func(ctx context.Context, value string) (struct{}, error) {
		return struct{}{}, s.put(ctx, name, value)
	}, value)
	return err
}

func (s Store) put(ctx context.Context, name, value string) error {
	_, err := s.Client.PutSecretValue(ctx, &secretsmanager.PutSecretValueInput{SecretId: new(s.Prefix + name), SecretString: &value})
	if awsconfig.HasCode(err, notFound) {
		in := &secretsmanager.CreateSecretInput{Name: new(s.Prefix + name), SecretString: &value}
		if s.KMSKey != "" {
			in.KmsKeyId = &s.KMSKey
		}
		_, err = s.Client.CreateSecret(ctx, in)
	}
	if awsconfig.HasCode(err, beingDeleted, "ResourceExistsException") {
		return flow.Transient(err)
	}
	return err
}

// Get implements [secret.Store].
func (s Store) Get(ctx context.Context, name string) (string, error) {
	out, err := s.Client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: new(s.Prefix + name)})
	if awsconfig.HasCode(err, notFound, beingDeleted) {
		return "", fmt.Errorf("secret %s: %w", s.Prefix+name, fs.ErrNotExist)
	} else if err != nil {
		return "", err
	}
	return aws.ToString(out.SecretString), nil
}

// Delete implements [secret.Store]. It keeps nothing for recovery, which would block the name for a week.
func (s Store) Delete(ctx context.Context, name string) error {
	_, err := s.Client.DeleteSecret(ctx, &secretsmanager.DeleteSecretInput{SecretId: new(s.Prefix + name), ForceDeleteWithoutRecovery: new(true)})
	if awsconfig.HasCode(err, notFound) {
		return nil
	}
	return err
}

// Logins reads the team's own database secrets.
type Logins struct {
	Client *secretsmanager.Client
	Named  map[string]deployment.Login
}

// Read returns the current user and password, but only for the server that the deployment ties them
// to: whoever writes the URL could otherwise have them sent to a server of their own.
func (l Logins) Read(ctx context.Context, name, host string, port uint16) (user, password string, err error) {
	const usualPort = 5432
	login, ok := l.Named[name]
	if !ok {
		return "", "", fmt.Errorf("the stack's settings have no secret %q", name)
	}
	if !strings.EqualFold(login.Host, net.JoinHostPort(host, strconv.Itoa(int(port)))) && (port != usualPort || !strings.EqualFold(login.Host, host)) {
		return "", "", fmt.Errorf("secret %s is only for the server %s", name, login.Host)
	}
	value, err := Store{Client: l.Client}.Get(ctx, login.ARN)
	if err != nil {
		return "", "", err
	}
	var fields struct{ Username, Password string }
	// The decoder's own error could quote the secret.
	if json.Unmarshal([]byte(value), &fields) != nil || fields.Username == "" {
		return "", "", fmt.Errorf("secret %s must be JSON with a username and a password", name)
	}
	return fields.Username, fields.Password, nil
}
