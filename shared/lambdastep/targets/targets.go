// Package targets has the connectors for the functions that reach databases.
package targets

import (
	"cmp"
	"net/url"

	"github.com/hoist-data/hoist/shared/awssecret"
	"github.com/hoist-data/hoist/shared/lambdaenv"
	"github.com/hoist-data/hoist/shared/postgres"
	"github.com/hoist-data/hoist/shared/postgres/pgurl"
	"github.com/hoist-data/hoist/shared/target"
)

// Pool opens PostgreSQL URLs, which may name one of the stack's secrets.
func Pool(stack *lambdaenv.Env) *target.Pool {
	logins := postgres.Credentials(awssecret.Logins{Client: stack.Saved.Client, Named: stack.Logins}.Read)
	open := func(address string) (target.Target, error) {
		// How a team's password travels is not for whoever writes the URL to say.
		if u, err := url.Parse(address); err == nil && u.Query().Has(pgurl.SecretOption) {
			options := u.Query()
			name := options.Get(pgurl.SecretOption)
			options.Set(pgurl.SecretOption, name)
			options.Set("sslmode", cmp.Or(stack.Logins[name].SSLMode, "require"))
			address = pgurl.WithOptions(u, options)
		}
		return logins.Open(address)
	}
	return target.NewPool(map[string]target.Opener{"postgres": open, "postgresql": open})
}
