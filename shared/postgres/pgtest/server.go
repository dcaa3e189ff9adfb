// Package pgtest starts a real PostgreSQL server on loopback, for tests and benchmarks.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
)

// ErrNotInstalled means that no server was found.
var ErrNotInstalled = errors.New("PostgreSQL's initdb was not found: install the server, or set HOIST_TEST_POSTGRES_BIN to its folder")

// Server is a running server that trusts every local connection.
type Server struct {
	// Bin is the folder of its programs.
	Bin     string
	Port    int
	data    string
	options string
	// asUser starts a command as the server's user, since it refuses to run as root.
	asUser []string
}

func findBin() (string, error) {
	if bin := os.Getenv("HOIST_TEST_POSTGRES_BIN"); bin != "" {
		return bin, nil
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if path, err := exec.LookPath("initdb"); err == nil {
		found = append(found, path)
	}
	if len(found) == 0 {
		return "", ErrNotInstalled
	}
	path, err := filepath.EvalSymlinks(found[len(found)-1])
	return filepath.Dir(path), err
}

// Start makes a new cluster and starts it with settings such as fsync=off.
func Start(ctx context.Context, settings ...string) (*Server, error) {
	bin, err := findBin()
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{Bin: bin, Port: listener.Addr().(*net.TCPAddr).Port}
	defer listener.Close()
	if s.data, err = os.MkdirTemp("", "hoist-postgres-"); err != nil {
		return nil, err
	}
	s.options = fmt.Sprintf("-p %d -h 127.0.0.1 -k ''", s.Port)
	for _, setting := range settings {
		s.options += " -c " + setting
	}
	if err = s.disown(); err == nil {
		err = s.run(ctx, "initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale")
	}
	if err == nil {
		err = errors.Join(listener.Close(), s.control(ctx, "start"))
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.data))
	}
	return s, nil
}

func (s *Server) disown() error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, err := strconv.Atoi(nobody.Uid)
	if err != nil {
		return err
	}
	s.asUser = []string{"setpriv", "--reuid", nobody.Uid, "--regid", nobody.Gid, "--clear-groups"}
	return os.Chown(s.data, uid, -1)
}

func (s *Server) run(ctx context.Context, program string, args ...string) error {
	words := slices.Concat(s.asUser, []string{filepath.Join(s.Bin, program), "-D", s.data}, args)
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Dir = s.data
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, output)
	}
	return nil
}

func (s *Server) control(ctx context.Context, action string) error {
	return s.run(ctx, "pg_ctl", "--wait", "--mode=immediate", "-o", s.options, "-l", filepath.Join(s.data, "log"), action)
}

// URL is the address of a database.
func (s *Server) URL(database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s?sslmode=disable", s.Port, database)
}

// Crash kills the server without a checkpoint, and starts it again.
func (s *Server) Crash(ctx context.Context) error { return s.control(ctx, "restart") }

// Stop kills the server and removes its files.
func (s *Server) Stop() error {
	return errors.Join(s.control(context.Background(), "stop"), os.RemoveAll(s.data))
}
