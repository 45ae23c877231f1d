package s3

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// partBytes is the most that one request sends. A store takes 10,000 parts.
var partBytes int64 = 1 << 30

// Upload makes an object appear whole. It calls commit before the request that may do so.
func (b *Bucket) Upload(ctx context.Context, key string, content *os.File, commit func() error) error {
	info, err := content.Stat()
	if err != nil {
		return err
	}
	key = b.prefix + key
	if info.Size() > partBytes {
		return refusal(b.uploadParts(ctx, key, content, info.Size(), commit))
	}
	if err := commit(); err != nil {
		return err
	}
	_, err = b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: io.NewSectionReader(content, 0, info.Size())})
	return refusal(err)
}

func (b *Bucket) uploadParts(ctx context.Context, key string, content io.ReaderAt, size int64, commit func() error) (err error) {
	upload, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			aborting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
			defer cancel()
			abort := &s3.AbortMultipartUploadInput{Bucket: &b.name, Key: &key, UploadId: upload.UploadId}
			_, _ = b.client.AbortMultipartUpload(aborting, abort) // the first error says more
		}
	}()
	var parts types.CompletedMultipartUpload
	for at := int64(0); at < size; at += partBytes {
		number, body := int32(len(parts.Parts)+1), io.NewSectionReader(content, at, min(partBytes, size-at))
		part, err := b.client.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: &b.name, Key: &key, UploadId: upload.UploadId, PartNumber: &number, Body: body,
		})
		if err != nil {
			return err
		}
		parts.Parts = append(parts.Parts, types.CompletedPart{ETag: part.ETag, PartNumber: &number})
	}
	if err := commit(); err != nil {
		return err
	}
	_, err = b.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &b.name, Key: &key, UploadId: upload.UploadId, MultipartUpload: &parts,
	})
	return err
}
