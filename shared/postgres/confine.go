package postgres

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

var harmlessOptions = []string{"sslmode", "connect_timeout", "application_name", "options", "search_path", "target_session_attrs"}

// Confine returns a URL that uses only what it says itself: no file, socket, password or certificate of this machine.
func Confine(address string) (string, error) {
	u, err := url.Parse(address)
	if err != nil || strayAt.MatchString(address) || u.Hostname() == "" || strings.ContainsAny(u.Host, ",/") || u.User.Username() == "" {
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
	u.RawQuery, u.Fragment = strings.ReplaceAll(options.Encode(), "+", "%20"), ""
	return u.String(), nil
}
