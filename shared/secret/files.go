package secret

import (
	"context"

	"github.com/hoist-data/hoist/shared/filestore"
)

// Files is a [Store] with a file for each secret. Its file store must be private.
type Files struct{ Store filestore.Store }

// Put implements [Store].
func (f Files) Put(ctx context.Context, name, value string) error {
	return filestore.WriteJSON(ctx, f.Store, name, value)
}

// Get implements [Store].
func (f Files) Get(ctx context.Context, name string) (string, error) {
	value, err := filestore.ReadJSON[string](ctx, f.Store, name)
	if err != nil {
		return "", err
	}
	return *value, nil
}
