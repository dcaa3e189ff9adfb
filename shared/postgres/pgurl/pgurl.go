// Package pgurl checks PostgreSQL URLs without linking a driver.
package pgurl

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/hoist-data/hoist/shared/task"
)

// SecretOption names a secret of the deployment that gives the user and password, in place of the URL's own.
const SecretOption = "secret"

var harmlessOptions = []string{"sslmode", "connect_timeout", "application_name", "options", "search_path", "target_session_attrs", SecretOption}

// StrayAt matches a URL in which part of the password would be taken for the host or the database, and shown as such.
var StrayAt = regexp.MustCompile(`^[^:]*://[^?@/]*[@/][^?]*@`)

// Confine returns a URL that uses only what it says itself: no file, socket, password or certificate of this machine.
func Confine(address string) (string, error) {
	if scheme := (task.Place{Address: address}).Scheme(); scheme != "postgres" && scheme != "postgresql" {
		return "", errors.New("through the API, a target is a saved connection or a PostgreSQL URL; save a SQLite file with hoist connections add on the server")
	}
	u, err := url.Parse(address)
	if err != nil || StrayAt.MatchString(address) || u.Hostname() == "" || strings.ContainsAny(u.Host, ",/") || u.User.Username() == "" && u.Query().Get(SecretOption) == "" {
		return "", errors.New("write the URL as postgres://USER:PASSWORD@HOST/NAME, with @ : / ? and # percent-encoded in the user and password")
	}
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return "", errors.New("the URL's options are malformed")
	}
	for name := range options {
		if !slices.Contains(harmlessOptions, name) {
			return "", fmt.Errorf("through the API, a URL's options can be only %s", strings.Join(harmlessOptions, ", "))
		}
	}
	// Without a password of its own, the URL would get the one in the environment or the password file.
	if password, _ := u.User.Password(); password == "" {
		u.User = url.UserPassword(u.User.Username(), "none")
	}
	options.Set("sslcert", "")
	options.Set("sslkey", "")
	return WithOptions(u, options), nil
}

// WithOptions spells a URL as libpq reads it, to which a plus is no space.
func WithOptions(u *url.URL, options url.Values) string {
	u.RawQuery, u.Fragment = strings.ReplaceAll(options.Encode(), "+", "%20"), ""
	return u.String()
}
