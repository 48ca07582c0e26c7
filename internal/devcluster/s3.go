package devcluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// An S3 is a SeaweedFS server with one bucket. Its keys may list, read, write and delete objects, and no more.
type S3 struct {
	Endpoint             string // http://host:port
	Bucket               string
	AccessKey, SecretKey string

	data    string   // the log lies beside this folder
	sockets []string // that it makes elsewhere, and no option moves
	ports   *portBlock
	process *process
}

// StartS3 starts a server in dir and waits until it stores objects, which takes 20 s. ctx bounds the start only.
func StartS3(ctx context.Context, dir string) (*S3, error) {
	program, err := exec.LookPath("weed")
	if err != nil {
		return nil, fmt.Errorf("SeaweedFS is %w; run `make tools`, or put weed on PATH", ErrNotInstalled)
	}
	data, err := filepath.Abs(filepath.Join(dir, "s3"))
	if err != nil {
		return nil, err
	}
	ports, err := reservePorts()
	if err != nil {
		return nil, err
	}
	if err := claim(data); err != nil {
		ports.release()
		return nil, err
	}
	s := &S3{
		Endpoint: "http://" + loopback(ports.first), Bucket: "egret", AccessKey: "egret", SecretKey: rand.Text(),
		data: data, ports: ports,
	}
	if err := s.start(ctx, program); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *S3) start(ctx context.Context, program string) error {
	identities, adminKey := filepath.Join(s.data, "identities.json"), rand.Text()
	err := os.WriteFile(identities, fmt.Appendf(nil, `{"identities": [
  {"name": "admin", "credentials": [{"accessKey": "admin", "secretKey": %q}], "actions": ["Admin"]},
  {"name": "egret", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Read", "Write", "List"]}
]}`, adminKey, s.AccessKey, s.SecretKey), 0o600)
	if err != nil {
		return err
	}
	args := []string{
		"-logtostderr", "server", "-dir=" + s.data, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-s3", "-s3.config=" + identities, "-s3.port.iceberg=0",
		"-filer.localSocket=" + filepath.Join(s.data, "f.sock"), "-s3.localSocket=" + filepath.Join(s.data, "s.sock"),
		"-master.volumeSizeLimitMB=256", "-volume.max=100", "-volume.minFreeSpace=0",
	}
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		port := s.ports.first + 2*i
		s.sockets = append(s.sockets, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, port+1))
		args = append(args, fmt.Sprintf("-%s.port=%d", part, port), fmt.Sprintf("-%s.port.grpc=%d", part, port+1))
	}
	if s.process, err = startProcess("SeaweedFS", s.data+".log", program, args...); err != nil {
		return err
	}

	transport, err := minio.DefaultTransport(false)
	if err != nil {
		return err
	}
	defer transport.CloseIdleConnections()
	admin, err := minio.New(loopback(s.ports.first), &minio.Options{
		Creds: credentials.NewStaticV4("admin", adminKey, ""), Region: "us-east-1", Transport: transport, MaxRetries: 1,
	})
	if err != nil {
		return err
	}
	return s.process.await(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		// An administrator's write makes the bucket. After its first write, a new server stalls all others for 15 s.
		const probe = "probe"
		for range 2 {
			if _, err := admin.PutObject(ctx, s.Bucket, probe, strings.NewReader("x"), 1, minio.PutObjectOptions{}); err != nil {
				return err
			}
		}
		return admin.RemoveObject(ctx, s.Bucket, probe, minio.RemoveObjectOptions{})
	})
}

// URL gives the address of a storage in the bucket.
func (s *S3) URL(prefix string) string {
	return fmt.Sprintf("s3://%s/%s?endpoint=%s&region=us-east-1", s.Bucket, prefix, s.Endpoint)
}

// Env gives the variables, as NAME=value, with which egret gets in.
func (s *S3) Env() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + s.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s.SecretKey, "AWS_SESSION_TOKEN=",
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// Close stops the server and removes its data. Later calls do nothing.
func (s *S3) Close() error {
	if s.ports == nil {
		return nil
	}
	s.process.kill()
	for _, socket := range s.sockets {
		_ = os.Remove(socket) // other versions make none
	}
	s.ports.release()
	s.ports = nil
	return os.RemoveAll(s.data)
}
