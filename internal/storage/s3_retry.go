package storage

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
)

// limits are fields so that tests can reach them with little data and time.
type limits struct {
	partSize int           // of a multipart upload, and the most that is sent without one
	page     int           // keys in one listing or deletion
	patience time.Duration // for one request, besides the time that its bytes may take
	backoff  time.Duration // before the second try; it doubles
}

func defaultLimits() limits {
	return limits{partSize: 16 << 20, page: 1000, patience: 10 * time.Second, backoff: 200 * time.Millisecond}
}

const (
	maxTries    = 5
	slowestLink = 128 << 10 // bytes a second
)

// final marks an error that is about the file, and not about the way to it.
type final struct{ error }

// try calls request until it succeeds, fails for a lasting reason, or has had its tries. The library's own retries
// would not do: they cover neither a body that breaks off or is wrong, nor a server that goes silent.
//
// Each try has a deadline, which allow sets anew, to what is enough for so many bytes.
func (s *s3) try(ctx context.Context, request func(ctx context.Context, allow func(bytes int64)) error) error {
	for tries, pause := 1, s.backoff; ; tries, pause = tries+1, 2*pause {
		err := s.tryOnce(ctx, request)
		if err == nil {
			return nil
		}
		if ctx.Err() == nil && (tries == maxTries || !transient(err)) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause/2 + rand.N(pause)):
		}
	}
}

func (s *s3) tryOnce(ctx context.Context, request func(context.Context, func(int64)) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	deadline := time.AfterFunc(s.patience, cancel)
	defer deadline.Stop()
	err := request(ctx, func(bytes int64) { deadline.Reset(s.patience + time.Duration(bytes/slowestLink)*time.Second) })
	if err != nil && ctx.Err() != nil {
		return errors.New("no reply in time")
	}
	return err
}

func transient(err error) bool {
	reply, ok := errors.AsType[minio.ErrorResponse](err)
	if !ok {
		_, isFinal := errors.AsType[final](err)
		return !isFinal && !untrusted(err) && !errors.Is(err, errNoCredentials) && !errors.Is(err, http.ErrSchemeMismatch)
	}
	switch reply.Code {
	case "BadDigest", "InvalidDigest", "IncompleteBody", "RequestTimeout", "SlowDown", "InternalError", "OperationAborted":
		return true
	}
	status := reply.StatusCode
	return status >= 500 && status != http.StatusNotImplemented ||
		status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

func untrusted(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}

// code gives S3's name for an error, or "".
func code(err error) string {
	reply, _ := errors.AsType[minio.ErrorResponse](err)
	return reply.Code
}

// failed gives the error of a call, if it has one.
func (s *s3) failed(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", verb, s.Address(name), s.explain(err))
}

// explain wraps no error of the network, since a connection that is cut short must not pass for such a file.
func (s *s3) explain(err error) error {
	if f, ok := errors.AsType[final](err); ok {
		return f.error
	}
	for _, plain := range []error{ErrDamaged, errNoCredentials, context.Canceled} {
		if errors.Is(err, plain) {
			return err
		}
	}
	reply, replied := errors.AsType[minio.ErrorResponse](err)
	var advice string
	switch {
	case err == context.DeadlineExceeded: //nolint:errorlint // the caller's own; a dial's time-out only resembles it
		return err
	case untrusted(err):
		advice = "set AWS_CA_BUNDLE to the PEM file of its authority"
	case !replied:
		advice = "check that it runs, and the endpoint in the cluster file"
	case reply.Code == minio.NoSuchKey:
		return ErrNotFound
	case reply.Code == minio.NoSuchBucket:
		return fmt.Errorf("S3 at %s has no bucket %q; create it, or correct the cluster file", s.endpoint, s.bucket)
	case reply.Region != "" && reply.Region != s.region:
		advice = "the bucket is in another region, so give the storage's address the option region=" + reply.Region
	case reply.Code == "InvalidAccessKeyId", reply.Code == "SignatureDoesNotMatch":
		advice = "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
	case reply.Code == "ExpiredToken", reply.Code == "InvalidToken":
		advice = "get new keys"
	case reply.Code == "RequestTimeTooSkewed":
		advice = "set this machine's clock"
	case reply.Code == minio.AccessDenied:
		advice = fmt.Sprintf("check that the bucket %q exists, and that the keys may list, read, write and delete in it", s.bucket)
	}
	cause := err.Error()
	if replied {
		cause = fmt.Sprintf("%s (%s)", cause, reply.Code)
	}
	return fmt.Errorf("S3 at %s: %s; %s", s.endpoint, cause, cmp.Or(advice, "see the server's log"))
}
