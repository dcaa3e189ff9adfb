// Package saved holds the tasks that run by name: on request, on a schedule, or when a file is dropped.
package saved

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hoist-data/hoist/shared/record"
	"github.com/hoist-data/hoist/shared/task"
)

// Definition is what a user says of a task.
type Definition struct {
	Source   string        `json:"source,omitempty" yaml:"source,omitempty" doc:"A URL or, for the server's operator, a path or glob."`
	Drop     *Drop         `json:"drop,omitempty" yaml:"drop,omitempty"`
	To       string        `json:"to" yaml:"to" doc:"The name of a connection."`
	Table    string        `json:"table" yaml:"table"`
	Read     task.Reading  `json:"read,omitzero" yaml:"read,omitempty" required:"false"`
	Write    task.Writing  `json:"write,omitzero" yaml:"write,omitempty" required:"false"`
	Schedule *Schedule     `json:"schedule,omitempty" yaml:"schedule,omitempty"`
	Priority task.Priority `json:"priority,omitempty" yaml:"priority,omitempty" enum:"high,medium,low"`
	Webhook  string        `json:"webhook,omitempty" yaml:"webhook,omitempty" doc:"Where each run's result is posted. Replies show only its host."`
	Guarded  bool          `json:"guarded,omitempty" yaml:"-" readOnly:"true" doc:"The task was saved through the API, so its source must be public."`
}

// Drop is a folder whose files are each loaded once.
type Drop struct {
	Folder string `json:"folder" yaml:"folder"`
	// Pattern is matched against a file's name, in any subfolder.
	Pattern string `json:"pattern,omitempty" yaml:"pattern,omitempty"`
	// SkipExisting leaves out the files that are there when the task is first saved.
	SkipExisting bool `json:"skip_existing,omitempty" yaml:"skip_existing,omitempty"`
	// AddChanged has a task that appends load a changed file again. Otherwise such a file is held.
	AddChanged bool `json:"add_changed,omitempty" yaml:"add_changed,omitempty"`
}

// Wants reports whether a file of this name is one to load, and not one that a program is still writing.
func (d Drop) Wants(name string) bool {
	temporary := strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~") || strings.HasSuffix(name, "~") ||
		slices.Contains([]string{".part", ".partial", ".filepart", ".tmp", ".temp", ".crdownload", ".download"}, strings.ToLower(path.Ext(name)))
	matches, _ := path.Match(strings.ToLower(cmp.Or(d.Pattern, "*")), strings.ToLower(name))
	return matches && !temporary
}

// Task is the stored record. It is safe to show.
type Task struct {
	Name string `json:"name"`
	Definition
	// ID tells the task from an earlier one of the same name.
	ID      string    `json:"id"`
	Paused  bool      `json:"paused"`
	NextRun time.Time `json:"next_run,omitzero" required:"false"`
	// LatestJob is set before that job is stored, so it may name none.
	LatestJob string `json:"latest_job,omitempty"`
	// Problem is why the task could not start its latest run, or read its folder.
	Problem string `json:"problem,omitempty"`
	// WebhookProblem is why the latest result was not delivered.
	WebhookProblem string `json:"webhook_problem,omitempty"`
}

// Load returns what one run does with a source.
func (d Definition) Load(source task.Place) task.Task {
	return task.Task{
		Action: task.Load, Sources: []task.Place{source}, Target: task.Place{Connection: d.To},
		Table: d.Table, Read: d.Read, Write: d.Write, Priority: d.Priority,
	}
}

// HostOf is all of a webhook that is safe to show, as its path is often its secret. It is empty for any other text.
func HostOf(webhook string) string {
	u, err := url.Parse(webhook)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Path == "" {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

// Overwrites reports whether loading a file again replaces its rows, and does not add them.
func (d Definition) Overwrites() bool { return d.Write.Mode == task.Truncate || d.Write.Updates() }

// Reschedule sets the next run, if there is a schedule.
func (t *Task) Reschedule(now time.Time) {
	if t.NextRun = (time.Time{}); t.Schedule != nil {
		t.NextRun, _ = t.Schedule.Next(now) // It was validated.
	}
}

// Validate finds what is wrong with a definition by itself.
func (d Definition) Validate() error {
	switch {
	case (d.Source == "") == (d.Drop == nil):
		return errors.New("a task takes either a source or a drop folder")
	case d.Source == task.Stdin:
		return errors.New("a task cannot read standard input")
	case d.Drop != nil && d.Schedule != nil:
		return errors.New("a drop folder takes no schedule")
	case d.Drop != nil && d.Drop.Folder == "":
		return errors.New("name the drop's folder")
	case record.CheckName(d.To) != nil:
		return errors.New("to must name a connection, which hoist connections add saves")
	case d.Webhook != "" && HostOf(d.Webhook) == "":
		return errors.New("the webhook must be an http or https URL with a path, such as https://example.com/")
	case d.Write.IdempotencyKey != "":
		return errors.New("a task takes no idempotency key, which would let only its first run write")
	case d.Drop != nil && d.Write.DryRun:
		return errors.New("a drop cannot be a dry run, which would count its files as loaded")
	}
	if d.Drop != nil {
		if _, err := path.Match(d.Drop.Pattern, ""); err != nil {
			return fmt.Errorf("the drop's pattern: %w", err)
		}
	}
	if d.Schedule != nil {
		if _, err := d.Schedule.Next(time.Now()); err != nil {
			return err
		}
	}
	return d.Load(task.Place{Address: d.Source}).Validate()
}

// FileStatus is what became of a dropped file.
type FileStatus string

// The statuses. A started file's job says the rest.
const (
	Waiting FileStatus = "waiting"
	Started FileStatus = "started"
	// Held means that the file changed after it was appended, so loading it again would double its rows.
	Held    FileStatus = "held"
	Skipped FileStatus = "skipped"
)

// File is the record of a dropped file, which lasts as long as the file does.
type File struct {
	// Path is relative to the folder.
	Path    string     `json:"path"`
	Version string     `json:"version"`
	Arrived time.Time  `json:"arrived_at"`
	Status  FileStatus `json:"status" enum:"waiting,started,held,skipped"`
	Job     string     `json:"job,omitempty"`
	// Identity and Gone let a file be known again after it has moved.
	Identity uint64    `json:"identity,omitempty"`
	Gone     time.Time `json:"gone_at,omitzero" required:"false"`
}

// Files returns the records of the task's dropped files.
func (t *Task) Files(store record.Store) record.Table[File] {
	return record.Table[File]{Store: store, Kind: "file of " + t.ID}
}
