package localstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hoist-data/hoist/shared/folder"
	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/record"
	"github.com/hoist-data/hoist/shared/saved"
	"github.com/hoist-data/hoist/shared/task"
)

// quietTime is how long a file must stay the same to count as complete.
const quietTime = 5 * time.Second

// sighting is a version of a file, and since when it has been seen.
type sighting struct {
	version         string
	since, modified time.Time
}

// listDrop fails rather than leave a file out, since a file that is gone loses its record.
func listDrop(drop *saved.Drop) (map[string]sighting, error) {
	found := map[string]sighting{}
	root := os.DirFS(drop.Folder)
	err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.Type().IsRegular() || !drop.Wants(entry.Name()): // A link could lead to any of the server's files.
			return nil
		}
		info, err := entry.Info()
		if err == nil {
			found[path] = sighting{version: folder.Version(info), modified: info.ModTime()}
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the drop folder %s: %w", drop.Folder, err)
	}
	return found, nil
}

func (s *Stack) startDrop(ctx context.Context, t *saved.Task) error {
	if t.Drop == nil {
		return nil
	}
	found, err := listDrop(t.Drop)
	if err != nil || !t.Drop.SkipExisting {
		return record.Invalid(err)
	}
	for path, file := range found {
		if err := t.Files(s.jobs).Put(ctx, path, &saved.File{Path: path, Version: file.version, Arrived: time.Now().UTC(), Status: saved.Skipped}); err != nil {
			return err
		}
	}
	return nil
}

// DroppedFiles implements [api.Manager].
func (s *Stack) DroppedFiles(ctx context.Context, name string) ([]*saved.File, error) {
	t, err := s.tasks.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	return t.Files(s.jobs).List(ctx)
}

// forgetFiles deletes the task's records of files, but for those to keep.
func (s *Stack) forgetFiles(ctx context.Context, t *saved.Task, keep func(*saved.File) bool) error {
	files, err := t.Files(s.jobs).List(ctx)
	for _, file := range files {
		if err == nil && (keep == nil || !keep(file)) {
			err = t.Files(s.jobs).Put(ctx, file.Path, nil)
		}
	}
	return err
}

// sweep needs the tasks' lock. It records the files that have become complete since the sightings
// before, starts the one that has waited longest, and returns the new sightings.
func (s *Stack) sweep(ctx context.Context, t *saved.Task, before map[string]sighting, now time.Time) (map[string]sighting, error) {
	found, err := listDrop(t.Drop)
	if err != nil {
		return nil, err
	}
	for path, file := range found {
		if file.since = now; before[path].version == file.version {
			file.since = before[path].since
		}
		found[path] = file
	}
	if busy, err := s.busy(ctx, t); busy || err != nil {
		return found, err
	}
	waiting, err := s.updateFiles(ctx, t, found, now)
	if err != nil || len(waiting) == 0 {
		return found, err
	}
	next := slices.MinFunc(waiting, func(a, b *saved.File) int {
		return cmp.Or(a.Arrived.Compare(b.Arrived), found[a.Path].modified.Compare(found[b.Path].modified), strings.Compare(a.Path, b.Path))
	})
	// The job's id follows from the file, so even a lost record cannot have it loaded twice.
	next.Job = record.DerivedID(t.ID, next.Path, next.Version)
	if err := t.Files(s.jobs).Put(ctx, next.Path, next); err != nil {
		return found, err
	}
	source := task.Place{Address: filepath.Join(t.Drop.Folder, filepath.FromSlash(next.Path)), Version: next.Version}
	if _, err := s.startRun(ctx, t, next.Job, source); err != nil {
		return found, err
	}
	next.Status = saved.Started
	return found, t.Files(s.jobs).Put(ctx, next.Path, next)
}

// updateFiles brings the records in line with the folder, and returns those of the files that wait.
func (s *Stack) updateFiles(ctx context.Context, t *saved.Task, found map[string]sighting, now time.Time) (waiting []*saved.File, err error) {
	known := map[string]*saved.File{}
	if err := s.forgetFiles(ctx, t, func(file *saved.File) bool {
		known[file.Path] = file
		_, err := os.Lstat(filepath.Join(t.Drop.Folder, filepath.FromSlash(file.Path)))
		return !errors.Is(err, fs.ErrNotExist)
	}); err != nil {
		return nil, err
	}
	holds := !t.Overwrites() && !t.Drop.AddChanged
	for path, seen := range found {
		file := cmp.Or(known[path], &saved.File{Path: path})
		if now.Sub(seen.since) >= quietTime && (file.Version != seen.version || file.Status == saved.Held && !holds) {
			loaded, err := s.succeeded(ctx, file.Job)
			if err != nil {
				return nil, err
			}
			if file.Version, file.Arrived, file.Status = seen.version, seen.since.UTC(), saved.Waiting; loaded && holds {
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

// succeeded reports whether the job, or a retry of it, did.
func (s *Stack) succeeded(ctx context.Context, id string) (bool, error) {
	for ; ; id = retryID(id) {
		j, err := s.jobs.Get(ctx, id)
		if errors.Is(err, record.ErrNotFound) {
			return false, nil
		}
		if err != nil || j.Status != job.Fail {
			return j.Status == job.Success, err
		}
	}
}
