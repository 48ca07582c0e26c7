package storage

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7"
)

// s3 keeps each file as an object below a prefix in a bucket. It needs no conditional writes, which servers get
// wrong, and only what S3 itself promises: that a read or a listing sees every finished write.
type s3 struct {
	location
	client *minio.Core
	limits
}

func newS3(l location, c Credentials) (*s3, error) {
	l = l.withDefaults()
	scheme, host, _ := strings.Cut(l.endpoint, "://")
	transport, err := newTransport(c.CA)
	if err != nil {
		return nil, err
	}
	client, err := minio.NewCore(host, &minio.Options{
		Creds: c.provider(), Secure: scheme == "https", Transport: transport, Region: l.region,
		MaxRetries: 1, // see try
	})
	if err != nil {
		return nil, fmt.Errorf("storage at %s: %w", l.endpoint, err)
	}
	return &s3{location: l, client: client, limits: defaultLimits()}, nil
}

func newTransport(ca string) (*http.Transport, error) {
	transport, err := minio.DefaultTransport(false)
	if err != nil || ca == "" {
		return transport, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM([]byte(ca)) {
		return nil, errors.New("the CA bundle for S3 holds no PEM certificate; check AWS_CA_BUNDLE")
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return transport, nil
}

func (s *s3) key(name string) string { return path.Join(s.prefix, name) }

// below gives what the keys of a folder's files begin with.
func (s *s3) below(folder string) string {
	return strings.TrimPrefix(s.key(folder)+"/", "./")
}

func (s *s3) Address(name string) string { return s.url(s.key(name)) }

func (s *s3) Put(ctx context.Context, name string, data ...[]byte) error {
	if err := admit(ctx, name); err != nil {
		return err
	}
	return s.failed("write", name, s.upload(ctx, s.key(name), data))
}

func (s *s3) PutProgram(ctx context.Context, name string, data []byte) (Program, error) {
	if err := s.Put(ctx, name, data); err != nil {
		return Program{}, err
	}
	sum := sha256.Sum256(data)
	return Program{Object: &Object{
		Endpoint: s.endpoint, Region: s.region, Bucket: s.bucket, Key: s.key(name), SHA256: hex.EncodeToString(sum[:]),
	}}, nil
}

func (s *s3) Get(ctx context.Context, name string) (data []byte, err error) {
	if err := admit(ctx, name); err != nil {
		return nil, err
	}
	err = s.try(ctx, func(ctx context.Context, allow func(int64)) error {
		body, info, header, err := s.client.GetObject(ctx, s.bucket, s.key(name), minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer body.Close()
		if info.Size == 0 && info.ETag == "" {
			return final{ErrNotFound} // SeaweedFS answers so for a folder
		}
		allow(info.Size)
		if data, err = readBody(body, info.Size); err != nil {
			return err
		}
		// A copy that another tool made may have lost the header.
		if want := header.Get(checksumHeader); want != "" && want != checksum(data) {
			return ErrDamaged
		}
		return nil
	})
	if err != nil {
		return nil, s.failed("read", name, err)
	}
	return data, nil
}

func (s *s3) GetRange(ctx context.Context, name string, offset, size int64) (data []byte, err error) {
	if err := admit(ctx, name); err != nil {
		return nil, err
	}
	err = s.try(ctx, func(ctx context.Context, allow func(int64)) (err error) {
		if offset >= 0 && size > 0 && size <= math.MaxInt64-offset { // HTTP has no other ranges
			if data, err = s.readRange(ctx, s.key(name), offset, size, allow); code(err) != minio.InvalidRange {
				return err
			}
		}
		info, err := s.client.StatObject(ctx, s.bucket, s.key(name), minio.StatObjectOptions{})
		if err != nil {
			return err
		}
		if err := checkRange(offset, size, info.Size); err != nil {
			return final{err}
		}
		if size > 0 {
			return errors.New("it refused a range that the file has")
		}
		return nil
	})
	if err != nil {
		return nil, s.failed("read", name, err)
	}
	return data, nil
}

func (s *s3) readRange(ctx context.Context, key string, offset, size int64, allow func(int64)) ([]byte, error) {
	var options minio.GetObjectOptions
	if err := options.SetRange(offset, offset+size-1); err != nil {
		return nil, final{err}
	}
	body, info, header, err := s.client.GetObject(ctx, s.bucket, key, options)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	length, skip := info.Size, offset // for a server that sends the whole file
	if _, total, ok := strings.Cut(header.Get("Content-Range"), "/"); ok {
		if length, err = strconv.ParseInt(total, 10, 64); err != nil {
			return nil, fmt.Errorf("its Content-Range: %w", err)
		}
		skip = 0
	}
	if err := checkRange(offset, size, length); err != nil {
		return nil, final{err}
	}
	allow(skip + size)
	if _, err := io.CopyN(io.Discard, body, skip); err != nil {
		return nil, err
	}
	return readBody(body, size)
}

// readBody takes a negative size for an unknown one.
func readBody(body io.Reader, size int64) ([]byte, error) {
	if size < 0 {
		return io.ReadAll(body)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(body, data)
	return data, err
}

func (s *s3) List(ctx context.Context, folder string) ([]string, error) {
	folder, err := admitFolder(ctx, folder)
	if err != nil {
		return nil, err
	}
	keys, err := s.keys(ctx, s.below(folder))
	if err != nil {
		return nil, s.failed("list", folder, err)
	}
	var names []string
	for _, key := range keys {
		if !strings.HasSuffix(key, "/") { // consoles make such objects, to stand for folders
			names = append(names, strings.TrimPrefix(key, s.below(".")))
		}
	}
	slices.Sort(names)
	return names, nil
}

func (s *s3) keys(ctx context.Context, prefix string) (keys []string, err error) {
	options := minio.ListObjectsOptions{Prefix: prefix, Recursive: true, MaxKeys: s.page, FetchOwner: new(false)}
	err = s.try(ctx, func(ctx context.Context, allow func(int64)) error {
		keys = nil
		for object := range s.client.ListObjectsIter(ctx, s.bucket, options) {
			if object.Err != nil {
				return object.Err
			}
			keys = append(keys, object.Key)
			allow(0)
		}
		return ctx.Err() // which ends a listing without a word
	})
	return keys, err
}

func (s *s3) Delete(ctx context.Context, name string) error {
	if err := admit(ctx, name); err != nil {
		return err
	}
	keys, err := s.keys(ctx, s.below(name))
	for batch := range slices.Chunk(append(keys, s.key(name)), s.page) {
		if err == nil {
			err = s.try(ctx, func(ctx context.Context, _ func(int64)) error { return s.remove(ctx, batch) })
		}
	}
	return s.failed("delete", name, err)
}

func (s *s3) remove(ctx context.Context, keys []string) error {
	objects := make([]minio.ObjectInfo, len(keys))
	for i, key := range keys {
		objects[i].Key = key
	}
	results, err := s.client.RemoveObjectsWithIter(ctx, s.bucket, slices.Values(objects), minio.RemoveObjectsOptions{})
	if err != nil {
		return err
	}
	for result := range results {
		if result.Err != nil && code(result.Err) != minio.NoSuchKey {
			return result.Err
		}
	}
	return ctx.Err()
}
