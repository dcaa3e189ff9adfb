// Package upload is the contract for files that callers send straight to storage.
package upload

import (
	"context"
	"time"

	"github.com/hoist-data/hoist/shared/job"
)

// Scheme is that of a source that names an upload, as in upload://ID.
const Scheme = "upload"

const (
	// PartSize is that of every part but the last, unless the store needs larger ones.
	PartSize = 64 << 20
	// URLLifetime is how long a part's URL works.
	URLLifetime = time.Hour
	// Lifetime leaves time to resume an upload, and to retry its job.
	Lifetime = 3 * 24 * time.Hour
)

// Upload is a file that arrives in parts. It never changes once a request has found it whole.
type Upload struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Size    int64     `json:"size"`
	Expires time.Time `json:"expires_at"`
	Source  string    `json:"source" doc:"Names the upload in a request, once no part is missing."`
	Missing []Part    `json:"missing"`
}

// New returns an upload that has no parts yet.
func New(name string, size int64) Upload {
	id := job.NewID()
	return Upload{ID: id, Name: name, Size: size, Expires: time.Now().Add(Lifetime).UTC(), Source: Scheme + "://" + id, Missing: []Part{}}
}

// Part is a range of the file, and where to PUT it.
type Part struct {
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
	URL    string `json:"url" doc:"Presigned for one hour, so it takes no token. It may be relative to the API's address."`
}

// Store hands out the URLs.
type Store interface {
	Begin(ctx context.Context, name string, size int64) (Upload, error)
	// Resume lists the missing parts with new URLs.
	Resume(ctx context.Context, id string) (Upload, error)
}
