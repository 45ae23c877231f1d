package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Connect opens a connection, s3://KEY:SECRET@bucket/prefix, with the options of [Open]. Without
// a key, credentials come from where the AWS tools find them. It sends nothing to the store.
func Connect(ctx context.Context, address *url.URL) (*Bucket, error) {
	query := address.Query()
	if address.Host == "" || address.Port() != "" || !endpointForm.MatchString(query.Get("endpoint")) {
		return nil, errors.New("its address is not like s3://KEY:SECRET@bucket/prefix?endpoint=https://host")
	}
	var options []func(*config.LoadOptions) error
	if secret, ok := address.User.Password(); ok {
		key := credentials.NewStaticCredentialsProvider(address.User.Username(), secret, query.Get("session_token"))
		options = append(options, config.WithCredentialsProvider(key))
	}
	return newBucket(ctx, address, 0, 2*time.Minute, options...)
}

// Entry is an object, or the folder that the keys of some objects make. Its key has no slash at its end.
type Entry struct {
	Key      string
	Size     int64
	Modified time.Time
	Folder   bool
}

// refusal gives the statuses that a file system also has their usual errors.
func refusal(err error) error {
	response, ok := errors.AsType[*awshttp.ResponseError](err)
	switch {
	case !ok:
		return err
	case response.HTTPStatusCode() == http.StatusNotFound && !strings.Contains(err.Error(), "NoSuchBucket"):
		return fs.ErrNotExist
	case response.HTTPStatusCode() == http.StatusForbidden:
		return fmt.Errorf("the store refuses these credentials: %w", fs.ErrPermission)
	}
	return explain(err)
}

// Entries lists the objects and folders that begin with a prefix, and no deeper. With a limit, it stops at that many.
func (b *Bucket) Entries(ctx context.Context, prefix string, limit int32) (entries []Entry, _ error) {
	ask := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: new(b.prefix + prefix), Delimiter: new("/")}
	if limit > 0 {
		ask.MaxKeys = &limit
	}
	within := func(key *string) string {
		return strings.TrimSuffix(strings.TrimPrefix(aws.ToString(key), b.prefix), "/")
	}
	for pages := s3.NewListObjectsV2Paginator(b.client, ask); pages.HasMorePages() && (limit == 0 || len(entries) == 0); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("list the bucket %s: %w", b.name, refusal(err))
		}
		for _, object := range page.Contents {
			folder := strings.HasSuffix(aws.ToString(object.Key), "/")
			entries = append(entries, Entry{within(object.Key), aws.ToInt64(object.Size), aws.ToTime(object.LastModified), folder})
		}
		for _, folder := range page.CommonPrefixes {
			entries = append(entries, Entry{Key: within(folder.Prefix), Folder: true})
		}
	}
	return entries, nil
}

// Head looks up one object.
func (b *Bucket) Head(ctx context.Context, key string) (Entry, error) {
	if key == "" {
		return Entry{}, fs.ErrNotExist
	}
	object, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: new(b.prefix + key)})
	if err != nil {
		return Entry{}, refusal(err)
	}
	return Entry{Key: key, Size: aws.ToInt64(object.ContentLength), Modified: aws.ToTime(object.LastModified)}, nil
}

// Download opens an object.
func (b *Bucket) Download(ctx context.Context, key string) (io.ReadCloser, error) {
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: new(b.prefix + key)})
	if err != nil {
		return nil, refusal(err)
	}
	return object.Body, nil
}
