package storage

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

// Credentials let a client into S3. They hold contents and not paths, so they work on any machine.
type Credentials struct {
	AccessKey    string `json:"accessKey,omitempty"`
	SecretKey    string `json:"secretKey,omitempty"`
	SessionToken string `json:"sessionToken,omitempty"`
	// InstanceRole stands in for keys: whichever machine uses the credentials asks its metadata service.
	InstanceRole bool   `json:"instanceRole,omitempty"`
	CA           string `json:"ca,omitempty"` // PEM, trusted besides the system's authorities
}

// ForContainers gives what containers get of a submitter's credentials for the storage at an address. It also gives
// an error if those will expire, unless the address allows that.
func (c Credentials) ForContainers(address string) (Credentials, error) {
	if !isS3(address) {
		return Credentials{}, nil
	}
	l, err := parseS3(address)
	switch {
	case l.containers == withRole:
		return Credentials{InstanceRole: true, CA: c.CA}, nil
	case err == nil && c.SessionToken != "" && l.containers != withTemporaryKeys:
		err = fmt.Errorf("the keys for S3 are temporary, so the topology would stop checkpointing when they expire; "+
			"submit with lasting keys, or give the cluster's storage the option containers=%s to use the nodes' "+
			"instance role, or containers=%s to accept that", withRole, withTemporaryKeys)
	}
	return c, err
}

// Format keeps the credentials out of logs and errors.
func (Credentials) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "(credentials)") }

var errNoCredentials = errors.New("there are no credentials for S3; " +
	"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")

func (c Credentials) provider() *credentials.Credentials {
	if c.AccessKey != "" {
		return credentials.NewStaticV4(c.AccessKey, c.SecretKey, c.SessionToken)
	}
	return credentials.New(&role{allowed: c.InstanceRole && !metadataDisabled(), IAM: credentials.IAM{
		Endpoint: variable("AWS_EC2_METADATA_SERVICE_ENDPOINT"),
		Client:   &http.Client{Transport: new(http.Transport), Timeout: 3 * time.Second}, // never through a proxy
	}})
}

// A role gets keys from the machine's metadata service, and new ones before they expire.
type role struct {
	credentials.IAM
	allowed bool
}

func (r *role) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	if !r.allowed {
		return credentials.Value{}, errNoCredentials
	}
	keys, err := r.IAM.RetrieveWithCredContext(cc)
	if err != nil {
		err = fmt.Errorf("%w (the machine gave no instance role: %v)", errNoCredentials, err)
	}
	return keys, err
}
