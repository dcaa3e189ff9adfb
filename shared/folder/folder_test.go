package folder

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/hoist-data/hoist/shared/filestore"
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAFileAppearsWholeOrNotAtAll(t *testing.T) {
	store, broke := Store{Root: t.TempDir()}, errors.New("broke")
	err := filestore.Write(t.Context(), store, "job/a", func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		if _, err := store.Open(t.Context(), "job/a", 0); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("before the commit, Open = %v", err)
		}
		return broke
	})
	if left, _ := os.ReadDir(store.Locate("job")); !errors.Is(err, broke) || len(left) > 0 {
		t.Errorf("Write = %v, and left %v", err, left)
	}
}

func TestKeysStayInsideTheFolder(t *testing.T) {
	for _, key := range []string{"../x", "/x", "", "a/.."} {
		if err := (Store{Root: t.TempDir()}).DeleteAll(t.Context(), key); err == nil {
			t.Errorf("%q was accepted", key)
		}
	}
}

func TestGlobs(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "x", "y"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"x/y/c.csv", "b.csv", "a.csv", "._a.csv", "[a].txt", "a.txt"} {
		write(t, filepath.Join(dir, name), "x")
	}
	for pattern, want := range map[string]string{"*.csv": " a.csv b.csv", "**/*.csv": " a.csv b.csv c.csv", "[a].txt": " [a].txt", "*.tsv": "", ".": "", "missing": ""} {
		files, err := NewSource(filepath.Join(dir, pattern)).Find(t.Context())
		got := ""
		for _, file := range files {
			got += " " + filepath.Base(file.Path)
		}
		if got != want || (err == nil) != (want != "") {
			t.Errorf("%s: %q, %v; want %q", pattern, got, err, want)
		}
	}
}

func TestAChangeDuringAReadIsNoticed(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "a.csv"), "old")
	source := NewSource(path)
	files, err := source.Find(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	r, err := source.Open(t.Context(), files[0], 1)
	if err != nil {
		t.Fatal(err)
	}
	write(t, path, "newer")
	if err := r.Close(); !errors.Is(err, filestore.ErrChanged) {
		t.Errorf("Close = %v", err)
	}
	if _, err := source.Open(t.Context(), files[0], 0); !errors.Is(err, filestore.ErrChanged) {
		t.Errorf("Open = %v", err)
	}
}
