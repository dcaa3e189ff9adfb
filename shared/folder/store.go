// Package folder reads and stores files on the local file system.
package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/hoist-data/hoist/shared/filestore"
)

// Store is a [filestore.Store] under a folder. Only its owner can read its files.
type Store struct {
	Root string
	// Durable has files reach the disk before they appear. Work files do without.
	Durable bool
}

// Locate implements [filestore.Store].
func (s Store) Locate(key string) string { return filepath.Join(s.Root, filepath.FromSlash(key)) }

func (s Store) path(key string) (string, error) {
	if !filepath.IsLocal(filepath.FromSlash(key)) || filepath.Clean(key) == "." {
		return "", fmt.Errorf("%q is not a name inside the folder", key)
	}
	return s.Locate(key), nil
}

// Create implements [filestore.Store].
func (s Store) Create(_ context.Context, key string) (filestore.Writer, error) {
	path, err := s.path(key)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".*.part")
	if err != nil {
		return nil, err
	}
	return &writer{File: file, path: path, durable: s.Durable}, nil
}

// Open implements [filestore.Store].
func (s Store) Open(_ context.Context, key string, offset int64) (io.ReadCloser, error) {
	path, err := s.path(key)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Size implements [filestore.Store].
func (s Store) Size(_ context.Context, key string) (int64, error) {
	path, err := s.path(key)
	if err != nil {
		return 0, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// DeleteAll implements [filestore.Store].
func (s Store) DeleteAll(_ context.Context, folder string) error {
	path, err := s.path(folder)
	if err != nil {
		return err
	}
	// Freeing a file's cached pages takes time that cores can share. What fails here fails again below.
	entries, _ := os.ReadDir(path)
	var removals errgroup.Group
	removals.SetLimit(runtime.GOMAXPROCS(0))
	for _, entry := range entries {
		removals.Go(func() error { return os.Remove(filepath.Join(path, entry.Name())) })
	}
	_ = removals.Wait()
	return os.RemoveAll(path)
}

type writer struct {
	*os.File
	path      string
	durable   bool
	committed bool
}

func (w *writer) Commit() error {
	if w.durable {
		if err := w.Sync(); err != nil {
			return err
		}
	}
	if err := w.File.Close(); err != nil {
		return err
	}
	err := os.Rename(w.Name(), w.path)
	w.committed = err == nil
	return err
}

func (w *writer) Close() error {
	if w.committed {
		return nil
	}
	_ = w.File.Close() // A failed Commit may have closed it.
	return os.Remove(w.Name())
}
