// Package filestoretest is the conformance suite for [filestore.Store] and [filestore.Source].
package filestoretest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"testing"

	"github.com/hoist-data/hoist/shared/filestore"
)

type subject struct {
	*testing.T
	filestore.Store
}

// Put stores a file.
func Put(t *testing.T, store filestore.Store, key, content string) {
	t.Helper()
	if err := filestore.Spool(t.Context(), store, key, bytes.NewBufferString(content)); err != nil {
		t.Fatal(err)
	}
}

// ReadAll takes the results of an Open.
func ReadAll(r io.ReadCloser, err error) (string, error) {
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(r)
	return string(content), errors.Join(err, r.Close())
}

func (s subject) lacks(key string) {
	s.Helper()
	_, sizeErr := s.Size(s.Context(), key)
	if _, err := ReadAll(s.Open(s.Context(), key, 0)); !errors.Is(err, fs.ErrNotExist) || !errors.Is(sizeErr, fs.ErrNotExist) {
		s.Errorf("%s: Open = %v, Size = %v", key, err, sizeErr)
	}
}

// Run takes an empty store, and the opener for the addresses that it gives its files.
func Run(t *testing.T, store filestore.Store, source func(address string) filestore.Source) {
	for name, test := range map[string]func(subject){
		"a file appears whole or not at all": appearsWhole,
		"ranges":                             ranges,
		"deleting":                           deleting,
		"globs":                              func(s subject) { globs(s, source) },
		"a change is noticed":                func(s subject) { changes(s, source) },
	} {
		t.Run(name, func(t *testing.T) { test(subject{t, store}) })
	}
}

func appearsWhole(s subject) {
	for _, size := range []int{4, 20 << 20} {
		broke, content := errors.New("broke"), bytes.Repeat([]byte("abcd"), size/4)
		fill := func(w io.Writer) error {
			for piece := range slices.Chunk(content, 1<<20) {
				if _, err := w.Write(piece); err != nil {
					return err
				}
			}
			s.lacks("whole/a")
			return broke
		}
		if err := filestore.Write(s.Context(), s.Store, "whole/a", fill); err == nil {
			s.Error("the error was lost")
		}
		s.lacks("whole/a")
		broke = nil
		if err := filestore.Write(s.Context(), s.Store, "whole/a", fill); err != nil {
			s.Fatal(err)
		}
		if got, err := ReadAll(s.Open(s.Context(), "whole/a", 0)); got != string(content) {
			s.Errorf("read %d bytes of %d: %v", len(got), size, err)
		}
		if err := s.DeleteAll(s.Context(), "whole/a"); err != nil {
			s.Fatal(err)
		}
	}
}

func ranges(s subject) {
	for _, content := range []string{"", "abc"} {
		key := "ranges/of" + content
		Put(s.T, s.Store, key, content)
		if size, err := s.Size(s.Context(), key); size != int64(len(content)) || err != nil {
			s.Errorf("Size = %d, %v", size, err)
		}
		for offset := range len(content) + 1 {
			if got, err := ReadAll(s.Open(s.Context(), key, int64(offset))); got != content[offset:] || err != nil {
				s.Errorf("from %d: %q, %v", offset, got, err)
			}
		}
	}
}

func deleting(s subject) {
	for _, key := range []string{"job/a", "job/b/c d+ü", "job2/a"} {
		Put(s.T, s.Store, key, "x")
	}
	for _, folder := range []string{"../x", "/x", "", "a/.."} {
		if s.DeleteAll(s.Context(), folder) == nil {
			s.Errorf("%q was accepted", folder)
		}
	}
	if err := errors.Join(s.DeleteAll(s.Context(), "job"), s.DeleteAll(s.Context(), "job")); err != nil {
		s.Error(err)
	}
	s.lacks("job/a")
	s.lacks("job/b/c d+ü")
	if _, err := s.Size(s.Context(), "job2/a"); err != nil {
		s.Errorf("a neighbour was deleted: %v", err)
	}
}

func globs(s subject, source func(string) filestore.Source) {
	for _, name := range []string{"x/y/c.csv", "b +%41#ü.csv", "a.csv", "._a.csv", "[a].txt", "a.txt"} {
		Put(s.T, s.Store, "globs/"+name, name)
	}
	for pattern, want := range map[string]string{
		"*.csv": "|a.csv|b +%41#ü.csv", "**/*.csv": "|a.csv|b +%41#ü.csv|x/y/c.csv", "[a].txt": "|[a].txt", "b +%41#ü.csv": "|b +%41#ü.csv", "*.tsv": "", "x": "", "missing": "",
	} {
		opened := source(s.Locate("globs/" + pattern))
		files, err := opened.Find(s.Context())
		got := ""
		for _, file := range files {
			content, err := ReadAll(opened.Open(s.Context(), file, 0))
			if got += "|" + content; err != nil || file.Size != int64(len(content)) || path.Base(file.Path) != path.Base(content) {
				s.Errorf("%+v holds %q, %v", file, content, err)
			}
		}
		if got != want || (err == nil) != (want != "") {
			s.Errorf("%s: %q, %v; want %q", pattern, got, err, want)
		}
	}
}

func changes(s subject, source func(string) filestore.Source) {
	Put(s.T, s.Store, "changes/a.csv", "old")
	opened := source(s.Locate("changes/a.csv"))
	files, err := opened.Find(s.Context())
	if err != nil {
		s.Fatal(err)
	}
	if listed, err := source(s.Locate("changes/*")).Find(s.Context()); err != nil || listed[0].Version != files[0].Version {
		s.Errorf("the file is %+v by name, and %+v in a listing: %v", files, listed, err)
	}
	Put(s.T, s.Store, "changes/a.csv", "newer")
	if _, err := ReadAll(opened.Open(s.Context(), files[0], 1)); !errors.Is(err, filestore.ErrChanged) {
		s.Errorf("Open = %v", err)
	}
}
