package statemgr

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/egret-stream/egret/internal/devcluster/clustertest"
)

// A secured is a server with TLS and logins, a tree's root on it, and the credentials that it was started for.
type secured struct {
	server, root string
	credentials  Credentials
}

func (s secured) open(t *testing.T, options string) Manager {
	t.Helper()
	m, err := Open("zk://"+s.server+"/"+s.root+options, s.credentials)
	must(t, err)
	return closeLater(t, m)
}

const secureAndLong = longSession + "&tls=true"

func wantText(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

func TestSecureZooKeeper(t *testing.T) {
	server := clustertest.SecureZooKeeper(t)
	for _, entry := range server.Env() {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	credentials, err := CredentialsFromEnv(server.URL("egret"))
	must(t, err)

	for _, c := range contract {
		t.Run(c.name, func(t *testing.T) {
			c.test(t, func() Manager { return secured{server.Address, c.name, credentials}.open(t, secureAndLong) })
		})
	}
	var tests sync.WaitGroup // these mostly wait
	for name, test := range map[string]func(*testing.T, secured){
		"EveryNodeIsItsMakersAlone":       everyNodeIsItsMakersAlone,
		"WrongOrNoLoginIsToldAtOnce":      wrongOrNoLoginIsToldAtOnce,
		"NewConnectionAndSessionLogIn":    newConnectionAndSessionLogIn,
		"FailedHandshakeSaysWhatToChange": failedHandshakeSaysWhatToChange,
	} {
		tests.Go(func() {
			t.Run(name, func(t *testing.T) { test(t, secured{server.Address, name + "/egret", credentials}) })
		})
	}
	tests.Wait()
}

func everyNodeIsItsMakersAlone(t *testing.T, s secured) {
	m := s.open(t, secureAndLong)
	create(t, m, "a/b", "data")
	lead(t, m, "a/master", "me")
	session, err := m.(*client).backend.(*zooKeeper).session()
	must(t, err)
	for _, name := range []string{"..", ".", "a", "a/b", "a/master"} {
		acl, _, err := session.conn.GetACL(path.Join("/", s.root, name))
		if want := zk.DigestACL(zk.PermAll, "egret", s.credentials.Password); err != nil || !slices.Equal(acl, want) {
			t.Errorf("%s has the ACL %v, %v", name, acl, err)
		}
	}
}

func wrongOrNoLoginIsToldAtOnce(t *testing.T, s secured) {
	owner := s.open(t, secureAndLong)
	version := create(t, owner, "node", "data")
	lead(t, owner, "master", "me")
	for user, want := range map[string]string{"egret": `refuses the user "egret"`, "": "wants a login; set EGRET_ZK_AUTH"} {
		s.credentials.User, s.credentials.Password = user, "mistyped"
		m := s.open(t, secureAndLong)
		_, _, getErr := m.Get(t.Context(), "missing")
		_, listErr := m.List(t.Context(), "")
		_, createErr := m.Create(t.Context(), "new", nil)
		_, putErr := m.Put(t.Context(), "node", nil, version)
		campaignErr := receive(t, campaign(t, m, "master", "")).err
		for _, err := range []error{getErr, listErr, createErr, putErr, m.Delete(t.Context(), "node"), campaignErr} {
			wantError(t, err, ErrDenied)
			wantText(t, err, want)
		}
	}
	wantData(t, owner, "node", "data")
}

func newConnectionAndSessionLogIn(t *testing.T, s secured) {
	direct, proxy := s.open(t, secureAndLong), clustertest.NewProxy(t, s.server)
	s.server = proxy.Address
	m := s.open(t, "?tls=true&session=2s")
	create(t, direct, "counter", "0")
	values := m.Watch(t.Context(), "counter")
	wantNext(t, values, []byte("0"))

	proxy.Cut()
	must(t, increment(t.Context(), direct))
	wantNext(t, values, []byte("1"))

	lead(t, m, "witness", "here")
	witness := direct.Watch(t.Context(), "witness")
	wantNext(t, witness, []byte("here"))
	first, err := m.(*client).backend.(*zooKeeper).session()
	must(t, err)
	proxy.BlackHole()
	wantNext(t, witness, nil)
	receive(t, first.life.Done())
	proxy.Restore()
	must(t, increment(t.Context(), direct))
	wantNext(t, values, []byte("2"))
	lead(t, m, "witness", "again")
}

func failedHandshakeSaysWhatToChange(t *testing.T, s secured) {
	noAuthority, noCertificate := s, s
	noAuthority.credentials.CA = ""
	noCertificate.credentials.Cert, noCertificate.credentials.Key = "", ""
	var calls sync.WaitGroup
	for want, m := range map[string]Manager{
		"set " + EnvCA: noAuthority.open(t, secureAndLong),
		EnvCert:        noCertificate.open(t, secureAndLong),
		"?tls=true":    s.open(t, longSession),
	} {
		calls.Go(func() {
			// On a busy machine, a call may end before any handshake has.
			var err error
			for range 5 {
				if _, err = m.List(t.Context(), ""); err == nil || strings.Contains(err.Error(), want) {
					break
				}
			}
			wantText(t, err, want)
		})
	}
	calls.Wait()
}

func TestBadCredentialsAreRefusedAndNotShown(t *testing.T) {
	const address = "zk://127.0.0.1:1/egret?tls=true"
	text := t.TempDir() + "/text"
	must(t, os.WriteFile(text, []byte("hunter2"), 0o600))
	for entry, want := range map[string]string{
		EnvAuth + "=hunter2":           "must be user:password",
		EnvCA + "=" + text + ".absent": "must name a PEM file",
		EnvCA + "=" + text:             "holds no PEM certificate",
		EnvKey + "=" + text:            "must name a certificate and its key",
		EnvKey + "=-----BEGIN hunter2": "not hold its contents",
	} {
		t.Run(want, func(t *testing.T) {
			name, value, _ := strings.Cut(entry, "=")
			t.Setenv(name, value)
			c, err := CredentialsFromEnv(address)
			if err == nil {
				_, err = Open(address, c)
			}
			if wantText(t, err, want); strings.Contains(fmt.Sprint(err), "hunter2") {
				t.Errorf("the secret is in %q", err)
			}
		})
	}
}
