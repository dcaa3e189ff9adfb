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
	"unicode/utf8"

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
	identity        uint64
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
			found[path] = sighting{version: folder.Version(info), identity: folder.Identity(info), modified: info.ModTime()}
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
		if err := t.Files(s.jobs).Put(ctx, path, &saved.File{Path: path, Version: file.version, Identity: file.identity, Arrived: time.Now().UTC(), Status: saved.Skipped}); err != nil {
			return err
		}
	}
	return nil
}

// sweep needs the tasks' lock. It records the files that have become complete since the sightings
// before, starts the one that has waited longest, and returns the new sightings.
func (s *Stack) sweep(ctx context.Context, t *saved.Task, before map[string]sighting, now time.Time) (map[string]sighting, error) {
	found, err := listDrop(t.Drop)
	if err != nil {
		return nil, err
	}
	var unreadable error
	for path, file := range found {
		if !utf8.ValidString(path) { // No record could name it.
			unreadable = fmt.Errorf("the name %q is not UTF-8, so that file is not loaded; rename it", path)
			delete(found, path)
			continue
		}
		if file.since = now; before[path].version == file.version {
			file.since = before[path].since
		}
		found[path] = file
	}
	if busy, err := s.busy(ctx, t); busy || err != nil {
		return found, cmp.Or(err, unreadable)
	}
	waiting, err := s.admitFiles(ctx, t, found, now)
	if err != nil || len(waiting) == 0 {
		return found, cmp.Or(err, unreadable)
	}
	next := slices.MinFunc(waiting, func(a, b *saved.File) int {
		return cmp.Or(a.Arrived.Compare(b.Arrived), found[a.Path].modified.Compare(found[b.Path].modified), strings.Compare(a.Path, b.Path))
	})
	// The job's id follows from the file, so even a lost record cannot have it appended twice. Where
	// rows are overwritten, an earlier version that comes back must be loaded again.
	arrival := ""
	if t.Overwrites() {
		arrival = next.Arrived.Format(time.RFC3339Nano)
	}
	_, err = s.startFile(ctx, t, next, record.DerivedID(t.ID, next.Path, next.Version, arrival))
	return found, cmp.Or(err, unreadable)
}

// retryDrop needs the tasks' lock.
func (s *Stack) retryDrop(ctx context.Context, t *saved.Task, failed job.Job) (job.Job, error) {
	id := retryID(failed.ID)
	files, err := s.DroppedFiles(ctx, t.Name)
	at := slices.IndexFunc(files, func(file *saved.File) bool {
		return file.Status == saved.Started && (file.Job == failed.ID || file.Job == id)
	})
	switch {
	case err != nil:
		return job.Job{}, err
	case at < 0:
		return job.Job{}, &record.ConflictError{Reason: "the job's file has since been changed, removed or taken by another job"}
	case t.Overwrites() && t.LatestJob != failed.ID && t.LatestJob != id:
		return job.Job{}, &record.ConflictError{Reason: "a later file has arrived, whose rows this one could overwrite; drop it again if that is intended"}
	}
	if err := s.checkIdle(ctx, t, id); err != nil {
		return job.Job{}, err
	}
	return s.startFile(ctx, t, files[at], id)
}

// startFile names the job in the file's record first, so no job loads a file unrecorded.
func (s *Stack) startFile(ctx context.Context, t *saved.Task, file *saved.File, id string) (job.Job, error) {
	file.Job = id
	if err := t.Files(s.jobs).Put(ctx, file.Path, file); err != nil {
		return job.Job{}, err
	}
	j, err := s.startRun(ctx, t, id, task.Place{Address: filepath.Join(t.Drop.Folder, filepath.FromSlash(file.Path)), Version: file.Version})
	if err != nil {
		return j, err
	}
	file.Status = saved.Started
	return j, t.Files(s.jobs).Put(ctx, file.Path, file)
}

// sameFolder sees through links and other spellings.
func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return filepath.Clean(a) == filepath.Clean(b) || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
