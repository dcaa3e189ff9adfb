package secret

import (
	"context"
	"io"

	"github.com/hoist-data/hoist/shared/filestore"
)

// Files is a [Store] with a file for each secret. Its file store must be private.
type Files struct{ Store filestore.Store }

// Put implements [Store].
func (f Files) Put(ctx context.Context, name, value string) error {
	return filestore.Write(ctx, f.Store, name, func(w io.Writer) error {
		_, err := io.WriteString(w, value)
		return err
	})
}

// Get implements [Store].
func (f Files) Get(ctx context.Context, name string) (string, error) {
	r, err := f.Store.Open(ctx, name, 0)
	if err != nil {
		return "", err
	}
	defer r.Close()
	value, err := io.ReadAll(r)
	return string(value), err
}

// Delete implements [Store].
func (f Files) Delete(ctx context.Context, name string) error { return f.Store.DeleteAll(ctx, name) }
