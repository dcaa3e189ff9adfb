package s3file

import (
	"context"
	"hash/fnv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/hoist-data/hoist/shared/saved"
)

// Drop is a prefix as a drop folder.
type Drop struct {
	Store
	drop *saved.Drop
}

// NewDrop takes the drop's folder as a whole name, so s3://b/in does not take in s3://b/inbox.
func NewDrop(client *s3.Client, drop *saved.Drop) (Drop, error) {
	bucket, key, err := Split(drop.Folder)
	if key != "" && !strings.HasSuffix(key, "/") {
		key += "/"
	}
	return Drop{Store: Store{Client: client, Bucket: bucket, Prefix: key}, drop: drop}, err
}

// List goes by the store's clock. An object is always whole, but one that lands during a long
// listing is left for the next, as an earlier one may have landed in a page that was already read.
func (d Drop) List(ctx context.Context, _ time.Time) (map[string]saved.Sighting, error) {
	files := map[string]saved.Sighting{}
	for found, err := range list(ctx, d.Client, d.Bucket, d.Prefix) {
		if err != nil {
			return nil, err
		}
		if path := strings.TrimPrefix(found.key, d.Prefix); !strings.HasSuffix(found.key, "/") && d.drop.Wants(path) {
			// S3 has no moves, so no two keys share an identity.
			identity := fnv.New32a()
			_, _ = identity.Write([]byte(path))
			files[path] = saved.Sighting{
				Version: found.version(), Content: found.etag, Identity: uint64(identity.Sum32()), Arrived: found.modified,
				// Servers' clocks differ a little.
				Complete: found.listed.IsZero() || found.modified.Before(found.listed.Add(3*time.Second)),
			}
		}
	}
	return files, nil
}

// Lacks reports whether there is certainly no such object.
func (d Drop) Lacks(ctx context.Context, path string) bool {
	_, err := head(ctx, d.Client, d.Bucket, d.Prefix+path)
	return isMissing(err)
}

// Address names an object as a source.
func (d Drop) Address(path string) string { return d.Locate(path) }

// Is reports whether an address names this prefix.
func (d Drop) Is(address string) bool {
	other, err := NewDrop(nil, &saved.Drop{Folder: address})
	return err == nil && other.Locate("") == d.Locate("")
}
