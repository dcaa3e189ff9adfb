package localstack

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/record"
	"github.com/hoist-data/hoist/shared/saved"
)

// goneTime is how long the record of a vanished file is kept, in case it has only moved.
const goneTime = time.Hour

// DroppedFiles implements [api.Manager].
func (s *Stack) DroppedFiles(ctx context.Context, name string) ([]*saved.File, error) {
	t, err := s.tasks.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	files, err := t.Files(s.jobs).List(ctx)
	return slices.DeleteFunc(files, func(file *saved.File) bool { return !file.Gone.IsZero() }), err
}

func (s *Stack) forgetFiles(ctx context.Context, t *saved.Task) error {
	files, err := t.Files(s.jobs).List(ctx)
	for i := 0; err == nil && i < len(files); i++ {
		err = t.Files(s.jobs).Put(ctx, files[i].Path, nil)
	}
	return err
}

// identity is the same for a file under any name.
type identity struct {
	version string
	number  uint64
}

// trackFiles returns the records of the files that were found, having followed those that moved.
func (s *Stack) trackFiles(ctx context.Context, t *saved.Task, found map[string]sighting, now time.Time) (map[string]*saved.File, error) {
	records := t.Files(s.jobs)
	files, err := records.List(ctx)
	known, vanished := map[string]*saved.File{}, map[identity]*saved.File{}
	for _, file := range files {
		seen, present := found[file.Path]
		switch {
		case err != nil:
		case present && file.Gone.IsZero() && seen.version == file.Version:
			known[file.Path] = file
			continue
		case present && file.Gone.IsZero(): // It has changed, or has moved and another has its name.
			known[file.Path] = file
		case file.Gone.IsZero():
			// A file that the pattern no longer takes keeps its record.
			if _, statErr := os.Lstat(filepath.Join(t.Drop.Folder, filepath.FromSlash(file.Path))); errors.Is(statErr, fs.ErrNotExist) {
				file.Gone = now.UTC()
				err = records.Put(ctx, file.Path, file)
			}
		case now.Sub(file.Gone) > goneTime && !present:
			err = records.Put(ctx, file.Path, nil)
		}
		vanished[identity{file.Version, file.Identity}] = file
	}
	for path, seen := range found {
		old := vanished[identity{seen.version, seen.identity}]
		if err != nil || old == nil || known[path] != nil && known[path].Version == seen.version {
			continue
		}
		moved := *old
		moved.Path, moved.Gone, known[path] = path, time.Time{}, &moved
		if err = records.Put(ctx, path, &moved); err == nil && old.Path != path && (known[old.Path] == old || known[old.Path] == nil) {
			delete(known, old.Path)
			err = records.Put(ctx, old.Path, nil)
		}
	}
	return known, err
}

// admitFiles gives each complete file that is new or changed its status, and returns those that wait.
func (s *Stack) admitFiles(ctx context.Context, t *saved.Task, found map[string]sighting, now time.Time) (waiting []*saved.File, err error) {
	known, err := s.trackFiles(ctx, t, found, now)
	if err != nil {
		return nil, err
	}
	holds := !t.Overwrites() && !t.Drop.AddChanged
	for path, seen := range found {
		file := known[path]
		if file == nil {
			file = &saved.File{Path: path}
		}
		if now.Sub(seen.since) >= quietTime && (file.Version != seen.version || file.Status == saved.Held && !holds) {
			earlier, err := s.jobs.Get(ctx, file.Job)
			if err != nil && !errors.Is(err, record.ErrNotFound) {
				return nil, err
			}
			// A file that was skipped is taken to be in the table already.
			loaded := earlier.Status == job.Success || file.Status == saved.Skipped || file.Status == saved.Held
			file.Version, file.Identity, file.Arrived, file.Status = seen.version, seen.identity, seen.since.UTC(), saved.Waiting
			if loaded && holds {
				file.Status = saved.Held
			}
			if err := t.Files(s.jobs).Put(ctx, path, file); err != nil {
				return nil, err
			}
		}
		if file.Status == saved.Waiting && file.Version == seen.version {
			waiting = append(waiting, file)
		}
	}
	return waiting, nil
}
