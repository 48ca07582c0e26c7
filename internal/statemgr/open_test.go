package statemgr

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAddressGivesHostsRootAndSession(t *testing.T) {
	b, err := parseAddress("zk://one:2182,two,[::1]:2183/apps/egret/?session=2s", Credentials{})
	must(t, err)
	z := b.(*zooKeeper)
	if !slices.Equal(z.hosts, []string{"one:2182", "two:2181", "[::1]:2183"}) || z.root != "/apps/egret" ||
		z.timeout != 2*time.Second {
		t.Errorf("got %q, %q and %v", z.hosts, z.root, z.timeout)
	}
	b, err = parseAddress("file:///srv/my%20state", Credentials{})
	must(t, err)
	if f := b.(*files); f.dir != "/srv/my state" || f.timeout != 4*time.Second {
		t.Errorf("got %q and %v", f.dir, f.timeout)
	}
}

func TestOpenSaysWhatIsWrongWithAnAddress(t *testing.T) {
	for address, want := range map[string]string{
		"":                           "write it as",
		"etcd://one/egret":           "write it as",
		"file://relative/path":       "file:///absolute/path",
		"zk://one:2181":              "the root",
		"zk://one:2181/a//b":         "the root",
		"zk:///egret":                "not a host and port",
		"zk://one:port/egret":        `"one:port" is not a host and port`,
		"zk://one/egret?timeout=2s":  "?session=4s",
		"zk://one/egret?session=2":   "?session=4s",
		"zk://one/egret?tls=maybe":   "tls=true",
		"file:///state?tls=true":     "only ZooKeeper",
		"zk://me:pw@one/egret":       "holds a login",
		"file:///state?session=-10s": "?session=4s",
	} {
		if _, err := Open(address, Credentials{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open(%q): got %v, want %q", address, err, want)
		}
	}
}
