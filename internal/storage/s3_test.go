package storage

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
)

// A meddler stands between a client and the real server, to which next passes a request on.
type meddler func(w http.ResponseWriter, r *http.Request, next http.Handler)

func (m meddler) server(t *testing.T) *httptest.Server {
	target, err := url.Parse(seaweed(t).Endpoint)
	must(t, err)
	next := httputil.NewSingleHostReverseProxy(target) // it keeps the Host header, which is signed
	next.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { m(w, r, next) }))
	server.Config.ErrorLog = next.ErrorLog
	t.Cleanup(server.Close)
	return server
}

// via gives another client of a storage, whose requests go through a meddler.
func via(t *testing.T, s *s3, m meddler) *s3 {
	server := m.server(t)
	server.Start()
	l := s.location
	l.endpoint = server.URL
	return openS3(t, l.String(), keysOf(seaweed(t)))
}

// firstOfEach meddles only with the first try of each request.
func firstOfEach(m meddler) meddler {
	var seen sync.Map
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if _, again := seen.LoadOrStore(r.Method+r.URL.String()+r.Header.Get("Range"), true); again {
			next.ServeHTTP(w, r)
		} else {
			m(w, r, next)
		}
	}
}

func passOn(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) }

// changeReply meddles with the body of a reply, and leaves its headers.
func changeReply(change func([]byte) []byte) meddler {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, r)
		for name, values := range reply.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(reply.Code)
		_, _ = w.Write(change(reply.Body.Bytes()))
	}
}

func firstHalf(body []byte) []byte { return body[:len(body)/2] }

func flipBit(body []byte) []byte {
	if len(body) > 0 {
		body[len(body)/2] ^= 1
	}
	return body
}

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func wantFile(t *testing.T, s Storage, name string, want []byte) {
	t.Helper()
	if got, err := s.Get(t.Context(), name); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s has %d bytes that are not the %d written; error %v", name, len(got), len(want), err)
	}
}

func wantText(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

func wantUploads(t *testing.T, s *s3, want int) {
	t.Helper()
	if uploads, err := s.uploads(t.Context(), s.below(".")); err != nil || len(uploads) != want {
		t.Errorf("%d uploads are unfinished, want %d; error %v", len(uploads), want, err)
	}
}

func TestLargeFileGoesInPartsAndComesBackWhole(t *testing.T) {
	var parts atomic.Int32
	s := via(t, newBucket(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("partNumber") {
			parts.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	data := random(2*minPart + 1)
	must(t, s.Put(t.Context(), "big", data[:3], nil, data[3:minPart], data[minPart:minPart+5], data[minPart+5:]))
	if parts.Load() != 3 {
		t.Errorf("it went in %d parts", parts.Load())
	}
	wantFile(t, s, "big", data)
	if got, err := s.GetRange(t.Context(), "big", minPart-2, 4); err != nil || !bytes.Equal(got, data[minPart-2:][:4]) {
		t.Errorf("the range across two parts is %v, %v", got, err)
	}
	if _, err := via(t, s, changeReply(flipBit)).Get(t.Context(), "big"); !errors.Is(err, ErrDamaged) {
		t.Errorf("a changed bit gives %v", err)
	}
}

func TestEveryRequestOutlivesOneFault(t *testing.T) {
	for name, fault := range map[string]meddler{
		"server is busy": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(http.StatusServiceUnavailable)
		},
		"reply is lost": func(_ http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		},
		"reply breaks off": changeReply(firstHalf),
		"upload is changed": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPut {
				body, _ := io.ReadAll(r.Body)
				r.Body = io.NopCloser(bytes.NewReader(flipBit(body)))
			}
			next.ServeHTTP(w, r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			direct := newBucket(t)
			fault := firstOfEach(fault)
			s := via(t, direct, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") && name != "server is busy" {
					next.ServeHTTP(w, r) // each new upload would meet the fault anew
					return
				}
				fault(w, r, next)
			})
			s.page = 1000 // a listing that fails starts again
			small, big := random(100), random(minPart+1)
			must(t, errors.Join(s.Put(t.Context(), "a/small", small), s.Put(t.Context(), "a/big", big)))
			wantFile(t, s, "a/small", small)
			wantFile(t, s, "a/big", big)
			if got, err := s.GetRange(t.Context(), "a/small", 10, 20); err != nil || !bytes.Equal(got, small[10:30]) {
				t.Errorf("the range is %v, %v", got, err)
			}
			wantList(t, s, "a", "a/big", "a/small")
			must(t, errors.Join(s.Delete(t.Context(), "a"), s.Tidy(t.Context(), "a")))
			wantList(t, direct, "")
			wantUploads(t, direct, 0)
		})
	}
}

func TestChangedDownloadIsFetchedAgain(t *testing.T) {
	s := newBucket(t)
	put(t, s, "file")
	wantFile(t, via(t, s, firstOfEach(changeReply(flipBit))), "file", []byte("file"))
}

func TestBrokenConnectionDoesNotPassForAShortFile(t *testing.T) {
	s := newBucket(t)
	put(t, s, "0123456789")
	if _, err := via(t, s, changeReply(firstHalf)).GetRange(t.Context(), "0123456789", 0, 8); err == nil ||
		errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func TestSilentServerEndsACallByItselfOrWithItsContext(t *testing.T) {
	asked := make(chan struct{}, maxTries)
	s := via(t, newBucket(t), func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		asked <- struct{}{}
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-asked
		cancel()
	}()
	if names, err := s.List(ctx, "a"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %q, %v", names, err)
	}
	s.patience = 10 * time.Millisecond
	_, err := s.List(t.Context(), "a")
	wantText(t, err, "S3 at "+s.endpoint+": no reply in time; check that it runs")
}

func TestTidyAbortsTheDeadUploadsOfOneFolder(t *testing.T) {
	s := newBucket(t)
	for _, name := range []string{"job/a", "job/a", "job/b/c", "job/d", "job/e", "jobs/other"} {
		_, err := s.client.NewMultipartUpload(t.Context(), s.bucket, s.key(name), minio.PutObjectOptions{})
		must(t, err)
	}
	wantUploads(t, s, 6)
	wantList(t, s, "")
	must(t, s.Tidy(t.Context(), "job"))
	wantUploads(t, s, 1)
}

func TestUploadThatTidyAbortsStartsAgain(t *testing.T) {
	direct := newBucket(t)
	var once sync.Once
	var starts atomic.Int32
	s := via(t, direct, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("uploads") {
			starts.Add(1)
		} else if r.URL.Query().Has("partNumber") {
			once.Do(func() { _ = direct.Tidy(t.Context(), "job") })
		}
		next.ServeHTTP(w, r)
	})
	data := random(minPart + 1)
	must(t, s.Put(t.Context(), "job/big", data))
	wantFile(t, direct, "job/big", data)
	if starts.Load() != 2 {
		t.Errorf("it started %d times", starts.Load())
	}
}

func TestFailedUploadLeavesNothing(t *testing.T) {
	direct := newBucket(t)
	s := via(t, direct, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
	wantText(t, s.Put(t.Context(), "big", random(minPart+1)), "that the keys may list, read, write and delete")
	wantList(t, direct, "")
	wantUploads(t, direct, 0)
}

func TestProgramInS3SaysHowToFetchIt(t *testing.T) {
	server := seaweed(t)
	program, err := openS3(t, server.URL("programs"), keysOf(server)).PutProgram(t.Context(), "a/b", []byte("code"))
	must(t, err)
	want := Object{server.Endpoint, "us-east-1", server.Bucket, "programs/a/b", fmt.Sprintf("%x", sha256.Sum256([]byte("code")))}
	if program.Path != "" || *program.Object != want {
		t.Errorf("got %q and %+v", program.Path, program.Object)
	}
	wholeBucket := openS3(t, server.URL(""), keysOf(server))
	wantFile(t, wholeBucket, want.Key, []byte("code"))
	wantList(t, wholeBucket, "programs", want.Key)
}

func TestBrokenS3SaysWhyAndDoesNotPassForEmpty(t *testing.T) {
	server := seaweed(t)
	gone := httptest.NewServer(nil)
	gone.Close()
	for want, s := range map[string]*s3{
		`has no bucket "absent"; create it`: openS3(t, "s3://absent/x?endpoint="+server.Endpoint, keysOf(server)),
		"(SignatureDoesNotMatch); check AWS_ACCESS_KEY_ID": openS3(t, server.URL("x"),
			Credentials{AccessKey: server.AccessKey, SecretKey: "wrong"}),
		"(InvalidAccessKeyId); check AWS_ACCESS_KEY_ID": openS3(t, server.URL("x"), Credentials{AccessKey: "a", SecretKey: "b"}),
		"there are no credentials for S3; set":          openS3(t, server.URL("x"), Credentials{}),
		"refused; check that it runs":                   openS3(t, "s3://egret/x?endpoint="+gone.URL, keysOf(server)),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			_, getErr := s.Get(t.Context(), "a")
			_, listErr := s.List(t.Context(), "a")
			for _, err := range []error{getErr, listErr, s.Delete(t.Context(), "a")} {
				wantText(t, err, want)
			}
			if err := s.Put(t.Context(), "a", []byte("a")); err == nil {
				t.Error("the write succeeded")
			}
		})
	}
}

func TestServerWithItsOwnAuthorityNeedsTheBundle(t *testing.T) {
	front := meddler(passOn).server(t)
	front.StartTLS()
	address, keys := "s3://egret/tls?endpoint="+front.URL, keysOf(seaweed(t))
	wantText(t, openS3(t, address, keys).Put(t.Context(), "a", nil), "set AWS_CA_BUNDLE")

	keys.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))
	s := openS3(t, address, keys)
	put(t, s, "a")
	wantFile(t, s, "a", []byte("a"))

	keys.CA = "not PEM"
	_, err := Open(address, keys)
	wantText(t, err, "holds no PEM certificate")
}
