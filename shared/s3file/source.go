package s3file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"path"
	"strings"
	"sync"

	"github.com/hoist-data/hoist/shared/awsconfig"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/hoist-data/hoist/shared/filestore"
)

// Source is a [filestore.Source] for an object's address, or a glob in which ** stands for any number of folders.
type Source struct {
	Client  func() (*s3.Client, error)
	Address string
}

// UsersSources opens addresses with the user's own AWS configuration, which it reads only when one is used.
func UsersSources() func(address string) filestore.Source {
	client := sync.OnceValues(func() (*s3.Client, error) {
		config, err := awsconfig.Load(context.Background())
		if err == nil && config.Region == "" {
			err = errors.New("set AWS_REGION to the bucket's region")
		}
		return NewClient(config), err
	})
	return func(address string) filestore.Source { return Source{Client: client, Address: address} }
}

// Sources opens addresses with one client.
func Sources(client *s3.Client) func(address string) filestore.Source {
	return func(address string) filestore.Source {
		return Source{Client: func() (*s3.Client, error) { return client, nil }, Address: address}
	}
}

func (s Source) locate(address string) (client *s3.Client, bucket, key string, err error) {
	if bucket, key, err = Split(address); err == nil {
		client, err = s.Client()
	}
	return client, bucket, key, err
}

// version tells even the same bytes apart when they are put again. Listings are finer than headers, so it keeps whole seconds.
func (o object) version() string { return fmt.Sprintf("%d@%s", o.modified.Unix(), o.etag) }

func head(ctx context.Context, client *s3.Client, bucket, key string) (filestore.File, error) {
	out, err := client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return filestore.File{}, err
	}
	found := object{etag: aws.ToString(out.ETag), modified: aws.ToTime(out.LastModified)}
	file := filestore.File{Path: join(bucket, key), Size: aws.ToInt64(out.ContentLength), Version: found.version()}
	if _, params, err := mime.ParseMediaType(aws.ToString(out.ContentType)); err == nil && params["charset"] != "binary" {
		file.Charset = params["charset"]
	}
	return file, nil
}

// Find implements [filestore.Source]. An object whose own key looks like a glob is that object.
func (s Source) Find(ctx context.Context) (files []filestore.File, err error) {
	client, bucket, key, err := s.locate(s.Address)
	if err != nil {
		return nil, err
	}
	if key == "" || strings.HasSuffix(key, "/") {
		return nil, fmt.Errorf("%s is a folder: name its files, as in %q", s.Address, join(bucket, key+"*.csv"))
	}
	file, err := head(ctx, client, bucket, key)
	wild := strings.IndexAny(key, `*?[{\`)
	switch {
	case err == nil:
		return []filestore.File{file}, nil
	case !isMissing(err):
		return nil, explain(s.Address, err)
	case wild < 0:
		return nil, fmt.Errorf("%s: no such object", s.Address)
	}
	for found, err := range list(ctx, client, bucket, key[:wild]) {
		if err != nil {
			return nil, err
		}
		// As in a shell, * passes over hidden files.
		hidden := strings.HasPrefix(path.Base(found.key), ".") && !strings.HasPrefix(path.Base(key), ".")
		if matches, _ := doublestar.Match(key, found.key); matches && !hidden && !strings.HasSuffix(found.key, "/") {
			files = append(files, filestore.File{Path: join(bucket, found.key), Size: found.size, Version: found.version()})
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no object matches %s", s.Address)
	}
	return files, nil
}

// Open implements [filestore.Source].
func (s Source) Open(ctx context.Context, file filestore.File, offset int64) (io.ReadCloser, error) {
	client, bucket, key, err := s.locate(file.Path)
	if err != nil {
		return nil, err
	}
	return readPinned(ctx, client, bucket, key, file, offset)
}

func readPinned(ctx context.Context, client *s3.Client, bucket, key string, file filestore.File, offset int64) (io.ReadCloser, error) {
	_, etag, _ := strings.Cut(file.Version, "@")
	return read(ctx, client, bucket, key, offset, &etag)
}
