// Package s3file reads and stores files in S3.
package s3file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/hoist-data/hoist/shared/awsconfig"
	"github.com/hoist-data/hoist/shared/filestore"
	"github.com/hoist-data/hoist/shared/flow"
)

// Scheme is that of an address such as s3://bucket/key. The key is as written, not percent-encoded.
const Scheme = "s3"

// NewClient names the bucket in the path for any endpoint but AWS's own, as few others have a host for each.
func NewClient(c aws.Config) *s3.Client {
	return s3.NewFromConfig(c, func(o *s3.Options) { o.UsePathStyle = o.BaseEndpoint != nil })
}

var addressSyntax = regexp.MustCompile(`(?s)^(?i:s3)://([a-z0-9.-]+)(?:/(.*))?$`)

// Split takes an address apart.
func Split(address string) (bucket, key string, err error) {
	match := addressSyntax.FindStringSubmatch(address)
	if match == nil {
		return "", "", errors.New("write an address in S3 as s3://BUCKET/KEY")
	}
	return match[1], match[2], nil
}

func join(bucket, key string) string { return Scheme + "://" + bucket + "/" + key }

// explain words the one refusal that S3 gives no reason for.
func explain(address string, err error) error {
	if awsconfig.HasCode(err, "MovedPermanently", "PermanentRedirect") {
		return fmt.Errorf("%s: the bucket is in another region than the stack, or than AWS_REGION", address)
	}
	return fmt.Errorf("%s: %w", address, err)
}

func isMissing(err error) bool { return awsconfig.HasCode(err, "NoSuchKey", "NotFound") }

// read returns an object from offset on. With an ETag, it returns only that version.
func read(ctx context.Context, client *s3.Client, bucket, key string, offset int64, etag *string) (io.ReadCloser, error) {
	in := &s3.GetObjectInput{Bucket: &bucket, Key: &key, IfMatch: etag}
	if offset > 0 {
		in.Range = new(fmt.Sprintf("bytes=%d-", offset))
	}
	out, err := client.GetObject(ctx, in)
	switch {
	case err == nil:
		return download{out.Body}, nil
	case awsconfig.HasCode(err, "InvalidRange"):
		return http.NoBody, nil
	case etag != nil && (isMissing(err) || awsconfig.HasCode(err, "PreconditionFailed")):
		return nil, filestore.ErrChanged
	case isMissing(err):
		return nil, fmt.Errorf("%s: %w", join(bucket, key), fs.ErrNotExist)
	}
	return nil, err
}

type download struct{ io.ReadCloser }

func (d download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		// The cause is not wrapped, so a cut connection cannot pass for a cut-off file.
		err = flow.Transient(errors.New("the download broke off: " + err.Error()))
	}
	return n, err
}

// object is one entry of a listing.
type object struct {
	key, etag string
	size      int64
	modified  time.Time
	// listed is when the listing began, by the store's own clock.
	listed time.Time
}

// list yields the objects under a prefix in key order.
func list(ctx context.Context, client *s3.Client, bucket, prefix string) iter.Seq2[object, error] {
	return func(yield func(object, error) bool) {
		// XML cannot carry every key.
		pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: &prefix, EncodingType: types.EncodingTypeUrl})
		var listed time.Time
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(object{}, explain(join(bucket, prefix), err))
				return
			}
			if listed.IsZero() {
				listed, _ = awsmiddleware.GetServerTime(page.ResultMetadata)
			}
			for _, entry := range page.Contents {
				key, err := url.QueryUnescape(aws.ToString(entry.Key))
				if !yield(object{key: key, etag: aws.ToString(entry.ETag), size: aws.ToInt64(entry.Size), modified: aws.ToTime(entry.LastModified), listed: listed}, err) {
					return
				}
			}
		}
	}
}
