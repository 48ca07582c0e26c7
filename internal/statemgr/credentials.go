package statemgr

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// Credentials let a client into ZooKeeper. They hold contents and not paths, so they work on any machine.
type Credentials struct {
	// User and Password are for digest authentication. With them, every node that the client makes is theirs alone.
	User     string `json:"user,omitempty"`
	Password string `json:"password,omitempty"`

	// These are PEM, and matter only to an address with tls=true.
	CA   string `json:"ca,omitempty"` // without it, the system's authorities are trusted
	Cert string `json:"cert,omitempty"`
	Key  string `json:"key,omitempty"`
}

// The variables that CredentialsFromEnv reads. All but the first name a file.
const (
	EnvAuth = "EGRET_ZK_AUTH" // user:password
	EnvCA   = "EGRET_ZK_CACERT"
	EnvCert = "EGRET_ZK_CLIENT_CERT"
	EnvKey  = "EGRET_ZK_CLIENT_KEY"
)

// CredentialsFromEnv finds the credentials for the tree at an address. One in files needs none.
func CredentialsFromEnv(address string) (Credentials, error) {
	var c Credentials
	if !strings.HasPrefix(address, "zk://") {
		return c, nil
	}
	if auth := strings.TrimRight(os.Getenv(EnvAuth), "\r\n"); auth != "" {
		if c.User, c.Password, _ = strings.Cut(auth, ":"); c.User == "" || c.Password == "" {
			return Credentials{}, errors.New(EnvAuth + " must be user:password")
		}
	}
	var errs []error
	read := func(variable string) string {
		file := os.Getenv(variable)
		if file == "" {
			return ""
		}
		pem, err := os.ReadFile(file)
		if strings.Contains(file, "-----BEGIN") {
			errs = append(errs, fmt.Errorf("%s must name a PEM file, and not hold its contents", variable))
		} else if err != nil {
			errs = append(errs, fmt.Errorf("%s must name a PEM file: %w", variable, err))
		}
		return string(pem)
	}
	c.CA, c.Cert, c.Key = read(EnvCA), read(EnvCert), read(EnvKey)
	return c, errors.Join(errs...)
}

// Format keeps the credentials out of logs and errors.
func (Credentials) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "(credentials)") }
