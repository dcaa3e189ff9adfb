package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
)

var (
	shared      *Server
	startShared = sync.OnceValue(func() (err error) {
		shared, err = Start(context.Background(), "fsync=off", "timezone=Asia/Tokyo", "datestyle=ISO,DMY")
		return err
	})
	databases atomic.Int64
)

// Main is the TestMain of a package that calls [Database].
func Main(m *testing.M) {
	status := m.Run()
	if shared != nil {
		if err := shared.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			status = 1
		}
	}
	os.Exit(status)
}

// Require skips the test if PostgreSQL is not installed, unless HOIST_TEST_NO_SKIP is set, and fails it for any other error.
func Require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("HOIST_TEST_NO_SKIP") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Database returns the URL of a new, empty database on a server that the package's tests share.
// The server's zone is not UTC, so a value that depends on it shows.
func Database(t testing.TB) string {
	t.Helper()
	Require(t, startShared())
	conn, err := pgx.Connect(t.Context(), shared.URL("postgres"))
	if err != nil {
		t.Fatal(err)
	}
	name := fmt.Sprintf("test%d", databases.Add(1))
	t.Cleanup(func() {
		ctx := context.Background()
		if _, err := conn.Exec(ctx, "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			t.Error(err)
		}
		_ = conn.Close(ctx)
	})
	if _, err := conn.Exec(t.Context(), "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	return shared.URL(name)
}
