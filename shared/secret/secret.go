// Package secret keeps credentials out of tasks, job records and messages.
package secret

import (
	"context"
	"fmt"

	"github.com/hoist-data/hoist/shared/task"
)

// Store holds secrets by name.
type Store interface {
	Put(ctx context.Context, name, value string) error
	Get(ctx context.Context, name string) (string, error)
	Delete(ctx context.Context, name string) error
}

// Hide makes a place safe to store. If its address holds more than that, it is kept under name.
func Hide(ctx context.Context, store Store, name string, place task.Place) (task.Place, error) {
	address := place.Address
	if place.Address, place.Secret = task.Redact(address), ""; place.Address == address {
		return place, nil
	}
	place.Secret = name
	return place, store.Put(ctx, name, address)
}

// Reveal returns a place's whole address.
func Reveal(ctx context.Context, store Store, place task.Place) (string, error) {
	if place.Secret == "" {
		return place.Address, nil
	}
	address, err := store.Get(ctx, place.Secret)
	if err != nil {
		return "", fmt.Errorf("read the credentials for %s: %w", place.Address, err)
	}
	return address, nil
}
