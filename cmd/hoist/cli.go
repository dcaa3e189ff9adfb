package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/hoist-data/hoist/localstack"
	"github.com/hoist-data/hoist/shared/job"
)

// The exit statuses.
const (
	exitSuccess = 0
	exitFailure = 1
	exitUsage   = 2
)

// reapTimeout keeps an earlier job's unreachable target from holding up this command.
const reapTimeout = 3 * time.Second

// cli is one run of the program.
type cli struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	json           bool
}

// failure is an error that is not one of usage. Its err is nil if it has already been reported.
type failure struct{ err error }

func (f failure) Error() string { return fmt.Sprint(f.err) }

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := &cli{stdin: stdin, stdout: stdout, stderr: stderr}
	root := &cobra.Command{
		Use:           "hoist",
		Short:         "Load files into database tables, exactly and all or nothing",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print the result on standard output as one JSON object")
	root.AddCommand(c.loadCommand(), c.inferCommand(), c.createCommand(), c.jobsCommand())
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitSuccess
	}
	if f, ok := errors.AsType[failure](err); ok {
		c.reportError(f.err, "")
		return exitFailure
	}
	// Parsing may have stopped before it reached the flag.
	c.json = c.json || slices.Contains(args, "--json")
	c.reportError(err, fmt.Sprintf("\nSee '%s --help'.", command.CommandPath()))
	return exitUsage
}

func (c *cli) reportError(err error, advice string) {
	if err == nil {
		return
	}
	fmt.Fprintf(c.stderr, "error: %s%s\n", printable(err.Error()), advice)
	if c.json {
		c.printJSON(job.Result{Status: job.Fail, Error: new(err.Error()), Findings: job.Findings{Columns: []job.Column{}, Warnings: []string{}}})
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// home is HOIST_HOME, or a folder in the user's data folder.
func home() (string, error) {
	if dir := os.Getenv("HOIST_HOME"); dir != "" {
		return dir, nil
	}
	for _, variable := range []string{"XDG_DATA_HOME", "LOCALAPPDATA"} {
		if dir := os.Getenv(variable); dir != "" {
			return filepath.Join(dir, "hoist"), nil
		}
	}
	dir, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("set HOIST_HOME to a folder for Hoist's state: %w", err)
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(dir, "Library", "Application Support", "hoist"), nil
	}
	return filepath.Join(dir, ".local", "share", "hoist"), nil
}

// withStack opens the state and ends abandoned jobs before it calls use. An error from use is not one of usage.
func (c *cli) withStack(ctx context.Context, use func(*localstack.Stack) error, targets ...string) error {
	dir, err := home()
	if err != nil {
		return failure{err}
	}
	return c.withStackAt(ctx, dir, use, targets...)
}

func (c *cli) withStackAt(ctx context.Context, dir string, use func(*localstack.Stack) error, targets ...string) error {
	stack, err := localstack.Open(ctx, dir, targets...)
	if err != nil {
		return failure{err}
	}
	defer stack.Close()
	reapCtx, cancel := context.WithTimeout(ctx, reapTimeout)
	defer cancel()
	if err := stack.Reap(reapCtx); err != nil {
		c.warn(err.Error())
	}
	err = use(stack)
	if _, reported := errors.AsType[failure](err); err != nil && !reported {
		return failure{err}
	}
	return err
}
