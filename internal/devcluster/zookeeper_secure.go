package devcluster

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// StartSecureZooKeeper is StartZooKeeper for a server that speaks only TLS, and serves only clients that show a
// certificate and give a digest login.
func StartSecureZooKeeper(ctx context.Context, dir string) (*ZooKeeper, error) {
	return startZooKeeper(ctx, dir, (*ZooKeeper).securePort)
}

func (z *ZooKeeper) securePort() (settings string, err error) {
	if z.Certificate, err = issueCertificate(z.data); err != nil {
		return "", err
	}
	config, err := z.Certificate.clientConfig()
	if err != nil {
		return "", err
	}
	z.Login, z.dialer = "egret:"+rand.Text(), &tls.Dialer{Config: config}

	key, keyErr := os.ReadFile(z.Certificate.Key)
	cert, certErr := os.ReadFile(z.Certificate.Cert)
	keyStore := filepath.Join(z.data, "keystore.pem")
	err = errors.Join(keyErr, certErr, os.WriteFile(keyStore, append(key, cert...), 0o600))
	return fmt.Sprintf(`secureClientPort=%d
secureClientPortAddress=127.0.0.1
serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory
ssl.keyStore.location=%s
ssl.trustStore.location=%s
enforce.auth.enabled=true
enforce.auth.schemes=digest
`, z.ports.first, propertyValue(keyStore), propertyValue(z.Certificate.CA)), err
}

// URL gives the address of a tree on the server.
func (z *ZooKeeper) URL(root string) string {
	if z.Login == "" {
		return "zk://" + z.Address + "/" + root
	}
	return "zk://" + z.Address + "/" + root + "?tls=true"
}

// Env gives the variables, as NAME=value, with which egret gets in. An open server needs none.
func (z *ZooKeeper) Env() []string {
	if z.Login == "" {
		return nil
	}
	return []string{
		"EGRET_ZK_AUTH=" + z.Login, "EGRET_ZK_CACERT=" + z.Certificate.CA,
		"EGRET_ZK_CLIENT_CERT=" + z.Certificate.Cert, "EGRET_ZK_CLIENT_KEY=" + z.Certificate.Key,
	}
}
