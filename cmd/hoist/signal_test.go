//go:build unix

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/target/targettest"
)

func (u *user) await(what string, done func() bool) {
	u.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("gave up waiting until %s", what)
		}
	}
}

const (
	whileCopying    = "TRIGGER stall AFTER INSERT ON t"
	whileCommitting = "CONSTRAINT TRIGGER stall AFTER INSERT ON t INITIALLY DEFERRED"
)

// stallOn makes table t with one row, and a trigger that sleeps.
func (u *user) stallOn(trigger string) {
	u.Exec("CREATE TABLE t (id int)", "INSERT INTO t VALUES (1)",
		"CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(2); RETURN NULL; END'",
		"CREATE "+trigger+" FOR EACH ROW EXECUTE FUNCTION stall()")
}

func (u *user) awaitStall() {
	u.await("the load stalls", func() bool {
		return len(u.Query("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()")) > 0
	})
}

// startStalledLoad starts a real process, and returns once the trigger that it fires is asleep.
func (u *user) startStalledLoad(trigger string) *exec.Cmd {
	u.stallOn(trigger)
	process := exec.CommandContext(u.Context(), os.Args[0], "load", u.write("t.csv", "id\n2\n"), "--to", u.Address, "--mode", "truncate")
	process.Env = append(os.Environ(), asProgram+"=1")
	if err := process.Start(); err != nil {
		u.Fatal(err)
	}
	u.awaitStall()
	return process
}

func (u *user) onlyJob() job.Result {
	u.Helper()
	var list struct{ Jobs []job.Result }
	u.await("the job ends", func() bool {
		if err := json.Unmarshal([]byte(u.run("jobs", "--json").succeeds().stdout), &list); err != nil || len(list.Jobs) != 1 {
			u.Fatalf("the jobs are %+v, %v", list, err)
		}
		return list.Jobs[0].Status != job.Processing
	})
	if left, _ := filepath.Glob(filepath.Join(u.home, "*", "*")); len(left) > 0 {
		u.Errorf("left over: %v", left)
	}
	return list.Jobs[0]
}

func TestSignals(t *testing.T) {
	cases := map[string]struct {
		signal  os.Signal
		trigger string
		status  job.Status
		row     string
	}{
		"Ctrl-C":                  {os.Interrupt, whileCopying, job.Fail, "1"},
		"killed while copying":    {os.Kill, whileCopying, job.Fail, "1"},
		"killed while committing": {os.Kill, whileCommitting, job.Success, "2"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, targettest.Postgres(t))
			process := u.startStalledLoad(c.trigger)
			if err := process.Process.Signal(c.signal); err != nil || process.Wait() == nil {
				t.Fatalf("Signal = %v, and the process ended with %s", err, process.ProcessState)
			}
			if j := u.onlyJob(); j.Status != c.status || j.Cancelled != (c.signal == os.Interrupt) {
				t.Errorf("the job is %s, cancelled %v", j.Status, j.Cancelled)
			}
			u.Holds("t", c.row)
		})
	}
}

func TestCtrlCOnATasksRunSaysThatNothingWasWritten(t *testing.T) {
	u := newUser(t, targettest.Postgres(t))
	u.stallOn(whileCopying)
	u.write("t.csv", "id\n2\n")
	u.run("connections", "add", "db", u.Address).succeeds()
	u.run("apply", u.write("tasks.yaml", "tasks: {a: {source: t.csv, to: db, table: t}}")).succeeds()
	var said strings.Builder
	process := exec.CommandContext(u.Context(), os.Args[0], "tasks", "run", "a")
	process.Env, process.Stderr = append(os.Environ(), asProgram+"=1"), &said
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	u.awaitStall()
	if err := process.Process.Signal(os.Interrupt); err != nil || process.Wait() == nil || !strings.Contains(said.String(), "Nothing was written") {
		t.Errorf("Signal = %v, and the process said: %s", err, &said)
	}
	u.Holds("t", "1")
}
