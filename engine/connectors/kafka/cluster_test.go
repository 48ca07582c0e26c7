package kafka

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

const password = "hunter2"

func TestTLSAndEachMechanism(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(nil) // for its certificate
	server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	for _, mechanism := range []Mechanism{Plain, ScramSHA256, ScramSHA512} {
		t.Run(string(mechanism), func(t *testing.T) {
			t.Parallel()
			r := newRigAs(t, Cluster{TLS: &tls.Config{RootCAs: roots}, SASL: SASL{mechanism, "egret", password}}, 1,
				kfake.TLS(&tls.Config{Certificates: server.TLS.Certificates}), kfake.EnableSASL(), kfake.Superuser(string(mechanism), "egret", password))
			want := r.fill(10, 1)
			must(t, r.run(r.copying(JSONSink[int](r.cluster, "out"), nil)))
			r.wantCommitted("out", want...)

			wrong := r.cluster
			wrong.SASL.Password += "!"
			_, _, err := Source(wrong, "in").Splits(t.Context())
			if wantError(t, err, "SASL"); strings.Contains(err.Error(), password) {
				t.Errorf("the password is in %q", err)
			}
			wrong = r.cluster
			wrong.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
			_, _, err = Source(wrong, "in").Splits(t.Context())
			wantError(t, err, "certificate")
		})
	}
}

func TestPasswordIsNeverShown(t *testing.T) {
	cluster := Cluster{Brokers: []string{"egret:" + password + "@127.0.0.1:1"}, SASL: SASL{Plain, "egret", password}}
	_, err := cluster.connect()
	wantError(t, err, "host:port")
	cluster.Brokers = nil
	var shown bytes.Buffer
	fmt.Fprintf(&shown, "%v %v %+v %#v", err, cluster, &cluster, cluster)
	must(t, json.NewEncoder(&shown).Encode(cluster.SASL))
	slog.New(slog.NewTextHandler(&shown, nil)).Info("", "cluster", cluster, "login", cluster.SASL)
	if strings.Contains(shown.String(), password) {
		t.Errorf("the password is in %s", &shown)
	}
}

func TestMistakesFailTheSubmissionInSeconds(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = silent.Close() })
	writing := func(topic string, options ...SinkOption) func(*rig) error {
		return func(r *rig) error { return r.run(r.copying(JSONSink[int](r.cluster, topic, options...), nil)) }
	}
	for name, c := range map[string]struct {
		run  func(*rig) error
		want string
	}{
		"source topic": {func(r *rig) error { return r.read(Source(r.cluster, "inn")).wait() }, "no such topic"},
		"stopped broker": {func(r *rig) error {
			r.fake.Close()
			return writing("out")(r)
		}, "cannot be reached"},
		"silent broker": {func(r *rig) error {
			return r.read(Source(Cluster{Brokers: []string{silent.Addr().String()}}, "in")).wait()
		}, silent.Addr().String() + " cannot be reached"},
		"no brokers": {func(r *rig) error { return r.read(Source(Cluster{}, "in")).wait() }, "set Cluster.Brokers"},
		"sink topic": {writing("outt"), `out cannot be used: topic "outt"`},
		"key":        {writing("out", Key(strconv.Quote)), "tuples are of type int"},
		"time-out":   {writing("out", TransactionTimeout(time.Hour)), "lower it with kafka.TransactionTimeout"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			began := time.Now()
			err := c.run(newRig(t, 1))
			if wantError(t, err, c.want); time.Since(began) > 2*patience {
				t.Errorf("it took %v", time.Since(began))
			}
			t.Log(err)
		})
	}
}
