package target

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
)

func TestPartsThatAreFetchedTogetherAreReadInOrder(t *testing.T) {
	broke := errors.New("broke")
	var opened sync.WaitGroup
	opened.Add(3)
	load := Load{Ahead: 2, Open: func(_ context.Context, part Part) (io.ReadCloser, error) {
		if part.Key == "e" {
			return nil, broke
		}
		if part.Key < "d" { // None of the first three opens until all have been asked for.
			opened.Done()
			opened.Wait()
		}
		return io.NopCloser(strings.NewReader(part.Key)), nil
	}}
	for _, key := range "abcdef" {
		load.Parts = append(load.Parts, Part{Key: string(key), Bytes: 1})
	}
	if got, err := io.ReadAll(load.AllParts(t.Context())); string(got) != "abcd" || !errors.Is(err, broke) {
		t.Errorf("read %q, %v", got, err)
	}
}
