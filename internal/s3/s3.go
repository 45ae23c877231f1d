// Package s3 reaches an S3-compatible store: for the server's own files, and for those of an s3:// connection.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/tideway-dev/tideway/internal/files"
)

// Bucket implements [files.Bucket].
type Bucket struct {
	client       *s3.Client
	name, prefix string
}

var endpointForm = regexp.MustCompile(`^(https?://.+)?$`)

// Open opens s3://bucket/prefix, which may add ?endpoint=URL, region=NAME and path_style=true or false.
// Credentials come from where the AWS tools find them.
func Open(ctx context.Context, address string) (*Bucket, error) {
	at, err := url.Parse(address)
	if err != nil || at.Host == "" || !endpointForm.MatchString(at.Query().Get("endpoint")) {
		return nil, errors.New("the store's address is not like s3://bucket/prefix?endpoint=https://host")
	}
	// A large file may take minutes, but a store that has not begun to answer in seconds has stalled.
	b, err := newBucket(ctx, at, 10*time.Minute, 20*time.Second)
	if err != nil {
		return nil, err
	}
	// A policy may let the server list its prefix, and ask nothing of the whole bucket.
	probe := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &b.prefix, MaxKeys: new(int32(1))}
	if _, err := b.client.ListObjectsV2(ctx, probe); err != nil {
		return nil, fmt.Errorf("open the bucket %s: %w", b.name, explain(err))
	}
	return b, nil
}

// newBucket makes a client whose requests may take whole in all, and first until their answer begins.
func newBucket(ctx context.Context, at *url.URL, whole, first time.Duration, options ...func(*config.LoadOptions) error) (*Bucket, error) {
	if style := at.Query().Get("path_style"); at.Query().Has("path_style") && style != "true" && style != "false" {
		return nil, errors.New("path_style can be true or false")
	}
	client := awshttp.NewBuildableClient().
		WithTimeout(whole).
		WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = first })
	settings, err := config.LoadDefaultConfig(ctx, append(options, config.WithHTTPClient(client))...)
	if err != nil {
		return nil, err
	}
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		return nil, fmt.Errorf("no credentials for the store were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY: %w", err)
	}
	b := &Bucket{name: at.Host, prefix: strings.TrimPrefix(strings.Trim(at.Path, "/")+"/", "/")}
	b.client = s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Region = cmp.Or(at.Query().Get("region"), o.Region, "us-east-1")
		// Stores other than Amazon's often lack its newer checksums.
		o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
		if at.Query().Get("endpoint") != "" {
			forOtherStore(o, at.Query())
		}
	})
	return b, nil
}

// explain says what a status means, since some answers have no words of their own.
func explain(err error) error {
	if refusal, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		switch refusal.HTTPStatusCode() {
		case http.StatusNotFound:
			return errors.New("it does not exist; create it first")
		case http.StatusForbidden:
			return errors.New("the store refuses these credentials; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they may list it")
		case http.StatusMovedPermanently:
			return errors.New("it is in another region; add region=NAME to the address")
		}
	}
	return err
}

func (b *Bucket) Put(key string, content io.ReadSeeker) error {
	_, err := b.client.PutObject(context.Background(), &s3.PutObjectInput{Bucket: &b.name, Key: new(b.prefix + key), Body: content})
	return err
}

func (b *Bucket) Get(key string) (io.ReadCloser, error) {
	object, err := b.client.GetObject(context.Background(), &s3.GetObjectInput{Bucket: &b.name, Key: new(b.prefix + key)})
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return nil, fmt.Errorf("%s: %w", key, fs.ErrNotExist)
	} else if err != nil {
		return nil, err
	}
	return object.Body, nil
}

func (b *Bucket) List(prefix string) (objects []files.Object, err error) {
	for pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: new(b.prefix + prefix)}); pages.HasMorePages(); {
		page, err := pages.NextPage(context.Background())
		if err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			objects = append(objects, files.Object{Key: strings.TrimPrefix(aws.ToString(object.Key), b.prefix), Size: aws.ToInt64(object.Size)})
		}
	}
	return objects, nil
}

func (b *Bucket) Delete(key string) error {
	_, err := b.client.DeleteObject(context.Background(), &s3.DeleteObjectInput{Bucket: &b.name, Key: new(b.prefix + key)})
	return err
}
