//go:build unix

package awssecret

import (
	"errors"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/hoist-data/hoist/shared/awstest"
	"github.com/hoist-data/hoist/shared/deployment"
	"github.com/hoist-data/hoist/shared/secret/secrettest"
)

func TestSecrets(t *testing.T) {
	store := Store{Client: secretsmanager.NewFromConfig(awstest.Config(awstest.Moto(t, 0))), Prefix: "hoist/"}
	secrettest.Run(t, store)

	if err := errors.Join(store.Put(t.Context(), "good", `{"username": "app", "password": "hunter2"}`), store.Put(t.Context(), "bare", "hunter2")); err != nil {
		t.Fatal(err)
	}
	logins := Logins{Client: store.Client, Named: map[string]deployment.Login{
		"shop": {ARN: "hoist/good", Host: "db.example"}, "port": {ARN: "hoist/good", Host: "db.example:6432"}, "bare": {ARN: "hoist/bare", Host: "db.example"},
	}}
	for _, c := range []struct {
		name, host string
		port       uint16
		given      bool
	}{
		{"shop", "DB.example", 5432, true}, {"port", "db.example", 6432, true}, {"shop", "db.example", 6432, false}, {"port", "db.example", 5432, false},
		{"shop", "other.example", 5432, false}, {"hoist/good", "db.example", 5432, false}, {"bare", "db.example", 5432, false},
	} {
		user, password, err := logins.Read(t.Context(), c.name, c.host, c.port)
		if (user+password == "apphunter2") != c.given || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: %q, %v", c, user, err)
		}
	}
}
