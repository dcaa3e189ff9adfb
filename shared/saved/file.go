package saved

import (
	"time"

	"github.com/hoist-data/hoist/shared/record"
	"github.com/hoist-data/hoist/shared/task"
)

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
	// Content stands for the bytes alone, where the store can tell.
	Content string `json:"content,omitempty"`
	// Loaded means that an earlier version's rows are in the table, and Mark is what tells them apart, if anything does.
	Loaded bool       `json:"loaded,omitempty"`
	Mark   *task.Mark `json:"mark,omitempty"`
}

// Sighting is a version of a file in a drop folder.
type Sighting struct {
	Version, Content  string
	Identity          uint64
	Arrived, Modified time.Time
	// Complete means that the file is no longer being written.
	Complete bool
}

// Note records a new version.
func (f *File) Note(seen Sighting) {
	f.Version, f.Content, f.Identity, f.Arrived = seen.Version, seen.Content, seen.Identity, seen.Arrived.UTC()
}

// Holds reports whether loading a file again would double its rows against the task's wishes.
func (t *Task) Holds(file *File) bool {
	replaceable := file.Mark != nil && file.Mark.Column == t.Drop.ReplaceBy
	return !t.Overwrites() && !t.Drop.AddChanged && !replaceable
}

// Files returns the records of the task's dropped files.
func (t *Task) Files(store record.Store) record.Table[File] {
	return record.Table[File]{Store: store, Kind: "file of " + t.ID}
}
