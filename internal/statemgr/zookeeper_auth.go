package statemgr

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/go-zookeeper/zk"
)

// acl is that of every node that the client makes. ZooKeeper's nodes inherit none.
func (c Credentials) acl() []zk.ACL {
	if c.User == "" {
		return zk.WorldACL(zk.PermAll)
	}
	return zk.DigestACL(zk.PermAll, c.User, c.Password)
}

func (c Credentials) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CA != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(c.CA)) {
			return nil, fmt.Errorf("the file in %s holds no PEM certificate", EnvCA)
		}
	}
	if c.Cert != "" || c.Key != "" {
		pair, err := tls.X509KeyPair([]byte(c.Cert), []byte(c.Key))
		if err != nil {
			return nil, fmt.Errorf("%s and %s must name a certificate and its key: %w", EnvCert, EnvKey, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// admit logs a connected session in, once; the library repeats that on each later connection.
func (s *session) admit() error {
	s.admitting.Lock()
	defer s.admitting.Unlock()
	if s.admitted {
		return nil
	}
	if c := s.credentials; c.User != "" {
		connection := s.whenReady()
		if err := s.conn.AddAuth("digest", []byte(c.User+":"+c.Password)); err != nil {
			return err
		}
		if s.whenReady() != connection { // the next may have been made before the library noted the login
			return zk.ErrConnectionClosed
		}
	}
	// ZooKeeper takes any password, and objects only to reading a node that exists. Without this, a stranger would be
	// told that there is no such topology, or wait for a lease for ever.
	if _, _, err := s.conn.Get(s.root); err != nil && !errors.Is(err, zk.ErrNoNode) {
		return err
	}
	s.admitted = true
	return nil
}

// denial explains an error if it is ZooKeeper's refusal of the client, and is otherwise nil.
func (e ensemble) denial(err error) error {
	const loginRequired = "unknown error: -124" // from a server with enforce.auth.enabled; the library has no name for it
	if err == nil || !errors.Is(err, zk.ErrNoAuth) && !errors.Is(err, zk.ErrAuthFailed) && err.Error() != loginRequired {
		return nil
	}
	hosts := strings.Join(e.hosts, ",")
	if e.credentials.User == "" {
		return fmt.Errorf("%w: ZooKeeper at %s wants a login; set %s to user:password", ErrDenied, hosts, EnvAuth)
	}
	return fmt.Errorf("%w: ZooKeeper at %s refuses the user %q with this password; set %s to the login that made the tree",
		ErrDenied, hosts, e.credentials.User, EnvAuth)
}
