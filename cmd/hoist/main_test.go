package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/postgres/pgtest"
	"github.com/hoist-data/hoist/shared/target/targettest"
)

// asProgram has the test binary act as hoist, for the tests that need a process to signal.
const asProgram = "HOIST_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	pgtest.Main(m)
}

const null = targettest.Null

// user runs commands in a folder and a home of their own.
type user struct {
	*testing.T
	*targettest.Database
	home  string
	stdin string
}

func newUser(t *testing.T, db *targettest.Database) *user {
	u := &user{T: t, Database: db, home: t.TempDir()}
	t.Setenv("HOIST_HOME", u.home)
	t.Chdir(t.TempDir())
	return u
}

func onEachTarget(t *testing.T, test func(*user)) {
	targettest.Each(t, func(t *testing.T, db *targettest.Database) { test(newUser(t, db)) })
}

func (u *user) write(name, content string) string {
	u.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		u.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		u.Fatal(err)
	}
	return name
}

func (u *user) read(name string) string {
	u.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		u.Fatal(err)
	}
	return string(content)
}

// outcome is how a command ended.
type outcome struct {
	job.Result
	t              *testing.T
	exit           int
	stdout, stderr string
}

func (u *user) run(args ...string) outcome {
	u.Helper()
	var stdout, stderr bytes.Buffer
	o := outcome{t: u.T, exit: run(u.Context(), args, strings.NewReader(u.stdin), &stdout, &stderr)}
	o.stdout, o.stderr = stdout.String(), stderr.String()
	if args[len(args)-1] == "--json" {
		if err := json.Unmarshal(stdout.Bytes(), &o.Result); err != nil {
			u.Fatalf("%v: %q; standard error: %s", err, o.stdout, o.stderr)
		}
	}
	return o
}

// loadFrom loads into table t. The options are split at spaces.
func (u *user) loadFrom(source, options string) outcome {
	u.Helper()
	return u.run(append(append([]string{"load", source, "--to", u.Address, "--table", "t"}, strings.Fields(options)...), "--json")...)
}

func (u *user) load(content, options string) outcome {
	u.Helper()
	return u.loadFrom(u.write("in.csv", content), options)
}

// ends fails the test unless the command exited so, and said all the phrases.
func (o outcome) ends(exit int, phrases []string) outcome {
	o.t.Helper()
	if o.exit != exit {
		o.t.Fatalf("exit status %d, want %d: %s", o.exit, exit, o.stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(o.stdout+o.stderr, phrase) {
			o.t.Fatalf("%q is not in: %s%s", phrase, o.stdout, o.stderr)
		}
	}
	return o
}

func (o outcome) succeeds(phrases ...string) outcome {
	o.t.Helper()
	return o.ends(exitSuccess, phrases)
}
func (o outcome) fails(phrases ...string) outcome { o.t.Helper(); return o.ends(exitFailure, phrases) }

func (o outcome) counts(want job.Counts) outcome {
	o.t.Helper()
	if o.succeeds(); o.Counts != want {
		o.t.Fatalf("the counts are %+v, want %+v", o.Counts, want)
	}
	return o
}
