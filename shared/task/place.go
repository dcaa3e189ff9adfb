package task

import (
	"regexp"
	"strings"
)

// Stdin is the address of standard input.
const Stdin = "-"

// Place is a path or URL.
type Place struct {
	// Address is safe to show.
	Address string `json:"address"`
	// Secret names the stored secret that holds the whole address, if it had more.
	Secret string `json:"secret,omitempty"`
	// Connection names the saved connection that gives the address.
	Connection string `json:"connection,omitempty"`
	// Guarded means that an API caller named the place, so it must be public and within the size limit.
	Guarded bool `json:"guarded,omitempty"`
	// Version, if set, is the only version of the file that may be loaded.
	Version string `json:"version,omitempty"`
}

// A scheme has two letters or more, which leaves C:\ a path.
var schemeSyntax = regexp.MustCompile(`^(?i:(sqlite):|([a-z][a-z0-9+]+)://)`)

// Scheme is the URL's scheme in lower case, and empty for a path.
func (p Place) Scheme() string {
	match := schemeSyntax.FindStringSubmatch(p.Address)
	if match == nil {
		return ""
	}
	return strings.ToLower(match[1] + match[2])
}

// Redact drops the parts of a URL that can hold a secret: user information and the query.
// It does not parse the URL, because a password with a stray / or ? must not survive either.
func Redact(address string) string {
	scheme := Place{Address: address}.Scheme()
	if scheme == "" || scheme == "sqlite" {
		return address
	}
	prefix, rest, _ := strings.Cut(address, "://")
	if scheme == "s3" && bucketSyntax.MatchString(rest) { // A key can hold any character.
		return address
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		before := rest[:at]
		switch slash := strings.IndexAny(before, "/?#"); {
		case slash < 0 || !hostSyntax.MatchString(before[:slash]):
			rest = rest[at+1:]
		case scheme != "http" && scheme != "https" && !strings.Contains(before, "?"):
			rest = rest[at+1:]
		}
	}
	if query := strings.IndexAny(rest, "?#"); query >= 0 {
		rest = rest[:query]
	}
	return prefix + "://" + rest[strings.LastIndexByte(strings.SplitN(rest, "/", 2)[0], '@')+1:]
}

var bucketSyntax = regexp.MustCompile(`^[a-z0-9.-]+(/|$)`)

// hostSyntax matches a host and port, with or without well-formed user information.
var hostSyntax = regexp.MustCompile(`^([^@]*@)?(\[[^]]*\]|[^:@]*)(:\d+)?$`)
