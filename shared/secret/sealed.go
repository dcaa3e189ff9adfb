package secret

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"sync/atomic"
)

// Sealed is a [Store] that encrypts its values, so that being able to read another store is not enough.
type Sealed struct {
	Store
	// Key returns the key, which never changes.
	Key func(context.Context) (string, error)

	cipher atomic.Pointer[cipher.AEAD]
}

func (s *Sealed) open(ctx context.Context) (cipher.AEAD, error) {
	if known := s.cipher.Load(); known != nil {
		return *known, nil
	}
	key, err := s.Key(ctx)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(key))
	block, err := aes.NewCipher(sum[:])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err == nil {
		s.cipher.Store(&aead)
	}
	return aead, err
}

// Put implements [Store].
func (s *Sealed) Put(ctx context.Context, name, value string) error {
	aead, err := s.open(ctx)
	if err != nil {
		return err
	}
	return s.Store.Put(ctx, name, string(aead.Seal(nil, nil, []byte(value), []byte(name))))
}

// Get implements [Store].
func (s *Sealed) Get(ctx context.Context, name string) (string, error) {
	sealed, err := s.Store.Get(ctx, name)
	if err != nil {
		return "", err
	}
	aead, err := s.open(ctx)
	if err != nil {
		return "", err
	}
	value, err := aead.Open(nil, nil, []byte(sealed), []byte(name))
	return string(value), err
}
