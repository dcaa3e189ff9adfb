// Package uploadtest is the conformance suite for [upload.Store].
package uploadtest

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/hoist-data/hoist/shared/filestore"
	"github.com/hoist-data/hoist/shared/filestore/filestoretest"
	"github.com/hoist-data/hoist/shared/record"
	"github.com/hoist-data/hoist/shared/upload"
)

// PartSize is the one that the store must be given. It is S3's least.
const PartSize = 5 << 20

// Run takes the store, the opener for its sources, and what relative URLs start with.
func Run(t *testing.T, store upload.Store, source func(address string) filestore.Source, endpoint string) {
	put := func(part upload.Part, content string) bool {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, endpoint+part.URL, strings.NewReader(content))
		if err != nil {
			t.Fatal(err)
		}
		reply, err := http.DefaultClient.Do(request)
		return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
	}
	for _, content := range []string{"", "abc", strings.Repeat("x", PartSize) + "yz"} {
		begun, err := store.Begin(t.Context(), "../a b.csv", int64(len(content)))
		if err != nil || len(begun.Missing) != (len(content)+PartSize-1)/PartSize {
			t.Fatalf("Begin = %d parts, %v", len(begun.Missing), err)
		}
		for left := len(begun.Missing) - 1; left >= 0; left-- {
			part := begun.Missing[left]
			piece := content[part.Offset:][:part.Size]
			if put(part, piece+"!") || put(part, piece[1:]) || !put(part, piece) {
				t.Errorf("the part at %d does not take exactly its size", part.Offset)
			}
			if now, err := store.Resume(t.Context(), begun.ID); err != nil || len(now.Missing) != left {
				t.Fatalf("Resume = %d parts, %v; want %d", len(now.Missing), err, left)
			}
		}
		for _, part := range begun.Missing {
			if put(part, strings.Repeat("!", int(part.Size))) {
				t.Error("a whole upload was changed")
			}
		}
		if now, err := store.Resume(t.Context(), begun.ID); err != nil || len(now.Missing) > 0 {
			t.Fatalf("Resume = %+v, %v", now, err)
		}
		files, err := source(begun.Source).Find(t.Context())
		if err != nil || files[0].Path != "../a b.csv" || files[0].Size != int64(len(content)) {
			t.Fatalf("Find = %+v, %v", files, err)
		}
		if got, err := filestoretest.ReadAll(source(begun.Source).Open(t.Context(), files[0], files[0].Size/2)); got != content[len(content)/2:] || err != nil {
			t.Errorf("read %d bytes, %v", len(got), err)
		}
	}
	for _, id := range []string{"nope", "../x", ""} {
		if _, err := store.Resume(t.Context(), id); !errors.Is(err, record.ErrNotFound) {
			t.Errorf("Resume(%q) = %v", id, err)
		}
	}
}
