package localstack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hoist-data/hoist/shared/control"
	"github.com/hoist-data/hoist/shared/folder"
	"github.com/hoist-data/hoist/shared/saved"
	"github.com/hoist-data/hoist/shared/task"
)

// quietTime is how long a file must stay the same to count as complete.
const quietTime = 5 * time.Second

type dropFolder struct {
	task *saved.Task
	// sightings has the latest listing for each task's name.
	sightings *sync.Map
}

// Folder implements [control.Runtime].
func (s *Stack) Folder(t *saved.Task) (control.Folder, error) {
	if (task.Place{Address: t.Drop.Folder}).Scheme() != "" {
		return nil, errors.New("on one machine, a drop folder is a path; a stack on AWS watches S3")
	}
	return dropFolder{task: t, sightings: &s.sightings}, nil
}

func (d dropFolder) List(_ context.Context, now time.Time) (map[string]saved.Sighting, error) {
	listing, _ := d.sightings.Load(d.task.Name)
	before, _ := listing.(map[string]saved.Sighting)
	found := map[string]saved.Sighting{}
	err := fs.WalkDir(os.DirFS(d.task.Drop.Folder), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.Type().IsRegular() || !d.task.Drop.Wants(path): // A link could lead to any of the server's files.
			return nil
		}
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		seen := saved.Sighting{Version: folder.Version(info), Identity: folder.Identity(info), Arrived: now, Modified: info.ModTime()}
		if before[path].Version == seen.Version {
			seen.Arrived = before[path].Arrived
		}
		seen.Complete = now.Sub(seen.Arrived) >= quietTime
		found[path] = seen
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the drop folder %s: %w", d.task.Drop.Folder, err)
	}
	d.sightings.Store(d.task.Name, found)
	return found, nil
}

func (d dropFolder) Lacks(_ context.Context, path string) bool {
	_, err := os.Lstat(d.Address(path))
	return errors.Is(err, fs.ErrNotExist)
}

func (d dropFolder) Address(path string) string {
	return filepath.Join(d.task.Drop.Folder, filepath.FromSlash(path))
}

// Is sees through links.
func (d dropFolder) Is(address string) bool {
	own, ownErr := os.Stat(d.task.Drop.Folder)
	other, otherErr := os.Stat(address)
	return filepath.Clean(address) == filepath.Clean(d.task.Drop.Folder) || ownErr == nil && otherErr == nil && os.SameFile(own, other)
}
