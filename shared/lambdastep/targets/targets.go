// Package targets has the connectors for the functions that reach databases.
package targets

import (
	"github.com/hoist-data/hoist/shared/awssecret"
	"github.com/hoist-data/hoist/shared/lambdaenv"
	"github.com/hoist-data/hoist/shared/postgres"
	"github.com/hoist-data/hoist/shared/target"
)

// Pool opens PostgreSQL URLs, which may name one of the stack's secrets.
func Pool(stack *lambdaenv.Env) *target.Pool {
	open := postgres.Credentials(awssecret.Logins{Client: stack.Saved.Client, Named: stack.Logins}.Read).Open
	return target.NewPool(map[string]target.Opener{"postgres": open, "postgresql": open})
}
