package secret_test

import (
	"context"
	"strings"
	"testing"

	"github.com/hoist-data/hoist/shared/folder"
	"github.com/hoist-data/hoist/shared/secret"
	"github.com/hoist-data/hoist/shared/secret/secrettest"
)

func TestFiles(t *testing.T) { secrettest.Run(t, secret.Files{Store: folder.Store{Root: t.TempDir()}}) }

func TestSealed(t *testing.T) {
	files := secret.Files{Store: folder.Store{Root: t.TempDir()}}
	sealed := &secret.Sealed{Store: files, Key: func(context.Context) (string, error) { return "key", nil }}
	secrettest.Run(t, sealed)
	stored, err := files.Get(t.Context(), "tasks/ab")
	if err != nil || strings.Contains(stored, "neighbour") {
		t.Errorf("it is stored as %q, %v", stored, err)
	}
	if err := files.Put(t.Context(), "other", stored); err != nil {
		t.Fatal(err)
	}
	if _, err := sealed.Get(t.Context(), "other"); err == nil {
		t.Error("a value was opened under another name")
	}
}
