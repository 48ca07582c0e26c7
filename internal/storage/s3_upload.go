package storage

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
)

const (
	// checksumHeader is stored with an object, and guards it from the writer's memory to the reader's.
	checksumHeader = "X-Amz-Meta-Egret-Crc32c"
	maxParts       = 10_000 // S3's limit
	partsAtOnce    = 4
	maxFreshStarts = 5
	abortPatience  = 2 * time.Second
)

func checksum(data ...[]byte) string {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	for _, piece := range data {
		sum.Write(piece)
	}
	return fmt.Sprintf("%08x", sum.Sum32())
}

// contentMD5 makes the server refuse a body that was changed on its way. It is the one such check that all have.
func contentMD5(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (s *s3) upload(ctx context.Context, key string, data pieces) error {
	options := minio.PutObjectOptions{
		UserMetadata:         map[string]string{checksumHeader: checksum(data...)},
		DisableContentSha256: true, // the signature covers the MD5
	}
	if data.size() <= s.partSize {
		body := bytes.Join(data, nil)
		sum, size := contentMD5(body), int64(len(body))
		return s.try(ctx, func(ctx context.Context, allow func(int64)) error {
			allow(size)
			_, err := s.client.PutObject(ctx, s.bucket, key, bytes.NewReader(body), size, sum, "", options)
			return err
		})
	}
	for starts := 1; ; starts++ {
		// Tidy cannot tell an upload that lives from one that has died.
		if err := s.uploadInParts(ctx, key, data, options); code(err) != minio.NoSuchUpload || starts == maxFreshStarts {
			return err
		}
	}
}

func (s *s3) uploadInParts(ctx context.Context, key string, data pieces, options minio.PutObjectOptions) error {
	var id string
	err := s.try(ctx, func(ctx context.Context, _ func(int64)) (err error) {
		id, err = s.client.NewMultipartUpload(ctx, s.bucket, key, options)
		return err
	})
	if err != nil {
		return err
	}
	parts, err := s.sendParts(ctx, key, id, data)
	if err == nil {
		err = s.try(ctx, func(ctx context.Context, allow func(int64)) error {
			allow(int64(data.size())) // some servers copy the parts now
			_, err := s.client.CompleteMultipartUpload(ctx, s.bucket, key, id, parts, minio.PutObjectOptions{})
			return err
		})
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortPatience)
		defer cancel()
		_ = s.abort(ctx, key, id) // or Tidy does
	}
	return err
}

func (s *s3) sendParts(ctx context.Context, key, id string, data pieces) ([]minio.CompletePart, error) {
	chunks := data.cut(max(s.partSize, data.size()/maxParts+1))
	parts := make([]minio.CompletePart, len(chunks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	for i, chunk := range chunks {
		group.Go(func() error {
			body := bytes.Join(chunk, nil)
			size := int64(len(body))
			options := minio.PutObjectPartOptions{Md5Base64: contentMD5(body), DisableContentSha256: true}
			return s.try(ctx, func(ctx context.Context, allow func(int64)) error {
				allow(size * partsAtOnce)
				part, err := s.client.PutObjectPart(ctx, s.bucket, key, id, i+1, bytes.NewReader(body), size, options)
				parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: part.ETag}
				return err
			})
		})
	}
	return parts, group.Wait()
}

func (s *s3) abort(ctx context.Context, key, id string) error {
	err := s.try(ctx, func(ctx context.Context, _ func(int64)) error {
		return s.client.AbortMultipartUpload(ctx, s.bucket, key, id)
	})
	if code(err) == minio.NoSuchUpload {
		return nil
	}
	return err
}

// Tidy aborts the unfinished uploads, whose parts no listing shows, although they are paid for.
func (s *s3) Tidy(ctx context.Context, folder string) error {
	folder, err := admitFolder(ctx, folder)
	if err != nil {
		return err
	}
	uploads, err := s.uploads(ctx, s.below(folder))
	for _, upload := range uploads {
		if err == nil {
			err = s.abort(ctx, upload.Key, upload.UploadID)
		}
	}
	return s.failed("tidy", folder, err)
}

func (s *s3) uploads(ctx context.Context, prefix string) (uploads []minio.ObjectMultipartInfo, err error) {
	for page := (minio.ListMultipartUploadsResult{IsTruncated: true}); page.IsTruncated && err == nil; {
		afterKey, afterID := page.NextKeyMarker, page.NextUploadIDMarker
		err = s.try(ctx, func(ctx context.Context, _ func(int64)) (err error) {
			page, err = s.client.ListMultipartUploads(ctx, s.bucket, prefix, afterKey, afterID, "", s.page)
			return err
		})
		uploads = append(uploads, page.Uploads...)
		if page.NextKeyMarker == afterKey && page.NextUploadIDMarker == afterID {
			break // the server would repeat itself
		}
	}
	return uploads, err
}
