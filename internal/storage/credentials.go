package storage

import (
	"fmt"
	"io"
	"os"
)

// Credentials let a client into S3. They hold contents and not paths, so they work on any machine.
type Credentials struct {
	AccessKey    string `json:"accessKey,omitempty"`
	SecretKey    string `json:"secretKey,omitempty"`
	SessionToken string `json:"sessionToken,omitempty"`
	CA           string `json:"ca,omitempty"` // PEM, trusted besides the system's authorities
}

// CredentialsFromEnv finds the credentials for the storage at an address. A folder needs none.
func CredentialsFromEnv(address string) (Credentials, error) {
	if !isS3(address) {
		return Credentials{}, nil
	}
	return Credentials{
		AccessKey:    os.Getenv("AWS_ACCESS_KEY_ID"),
		SecretKey:    os.Getenv("AWS_SECRET_ACCESS_KEY"),
		SessionToken: os.Getenv("AWS_SESSION_TOKEN"),
	}, nil
}

// Format keeps the credentials out of logs and errors.
func (Credentials) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "(credentials)") }
