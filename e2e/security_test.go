package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/e2e/internal/steer"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/record"
)

const plantedSecret = "swordfish-of-the-ledger"

// checkDoors checks that those without the topology's keys get into none of its processes.
func (l *ledger) checkDoors(s control.Status) {
	t := l.t
	t.Helper()
	files := l.servers.Nomad.TLS
	nomads, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	must(t, err)
	strangers := map[string]func(net.Conn) net.Conn{
		"without TLS":           func(c net.Conn) net.Conn { return c },
		"without a certificate": func(c net.Conn) net.Conn { return tls.Client(c, &tls.Config{InsecureSkipVerify: true}) },
		"with Nomad's certificate": func(c net.Conn) net.Conn {
			return tls.Client(c, &tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{nomads}})
		},
	}
	master, _, err := record.Get[record.Location](t.Context(), l.records, l.MasterNode())
	must(t, err)
	for _, addr := range []string{master.Addr, l.record().Members[workers(s)[0].ID].Addr} {
		for how, wrap := range strangers {
			raw, err := net.Dial("tcp", addr)
			must(t, err)
			// Tuples and commands come by the same port, and one who has been let in is waited for.
			conn := wrap(raw)
			must(t, conn.SetDeadline(time.Now().Add(patience)))
			_, _ = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: egret\r\nContent-Length: 2\r\n\r\n{}", control.Stop) // it may be closed already
			reply, err := io.ReadAll(conn)
			if _, secure := conn.(*tls.Conn); len(reply) > 0 || secure && !strings.Contains(fmt.Sprint(err), "remote error: tls:") {
				t.Errorf("a stranger %s got %q and %v from %s", how, reply, err, addr)
			}
			raw.Close()
		}
	}

	as := func(token string, args ...string) error {
		other := newHome(t, l.servers)
		other.cluster, other.env = l.cluster, append(slices.Clone(l.env), "NOMAD_TOKEN="+token)
		other.configure("scheduler: nomad\nnomad: {address: %q}\nstate: %q\nstorage: %q", l.servers.Nomad.Address, l.state, l.servers.StorageURL)
		_, err := other.egret(append(args, l.cluster, l.Name)...)
		return err
	}
	observer := l.servers.Nomad.Tokens["observer"]
	must(t, as(observer, "status"))
	for _, token := range []string{"", observer} {
		for _, command := range []string{"deactivate", "kill"} {
			if err := as(token, command); !strings.Contains(fmt.Sprint(err), "permission denied by Nomad") {
				t.Errorf("%s with the token %q gives %v", command, token, err)
			}
		}
	}
	if after := l.awaitSteady(); after.Restores != s.Restores {
		t.Errorf("the strangers caused a restore: %v", after.Failure)
	}
}

// checkSecrecy has the topology's own code blurt out its secret, and looks for that and the cluster's credentials in
// every place that others can read. It costs a restore.
func (l *ledger) checkSecrecy() {
	t := l.t
	t.Helper()
	l.set(steer.Panic, "")
	l.await("the panic", func(s control.Status) bool { return s.Restores > 0 })
	s := l.awaitSteady()

	job, _, err := l.nomad.Jobs().Info(l.Job(), nil)
	must(t, err)
	places := map[string]string{
		"the job": string(record.Encode(job)),
		"status":  l.run("status", "--json"),
		"explain": l.run("explain"),
		"logs":    l.run("logs"),
		"dry run": l.run("upgrade", program(t, "ledger"), "--dry-run", "--dry-run-format", "json", "--", "--dir", string(l.folder), "--upgraded"),
	}
	for _, c := range s.Containers {
		reply, err := http.Get(c.Metrics)
		must(t, err)
		page, err := io.ReadAll(reply.Body)
		must(t, err)
		reply.Body.Close()
		places[c.Metrics] = string(page)
	}
	children, err := l.records.List(t.Context(), l.Node())
	must(t, err)
	for _, child := range append(children, "") {
		node := strings.TrimSuffix(l.Node()+"/"+child, "/")
		data, _, err := l.records.Get(t.Context(), node)
		must(t, err)
		places[node] = string(data)
	}
	for _, name := range l.storedFiles() {
		data, _ := l.bucket.Get(t.Context(), name) // an old checkpoint may have been deleted since
		places[name] = string(data)
	}

	for _, place := range []string{"explain", "logs", l.Node()} {
		if !strings.Contains(places[place], steer.PanicText+"[secret]") {
			t.Errorf("%s does not show that the code had a secret:\n%s", place, places[place])
		}
	}
	tokens := l.servers.Nomad.Tokens
	for place, text := range places {
		for _, secret := range []string{plantedSecret, l.login.Password, l.servers.S3.SecretKey, tokens["operator"], tokens["master"]} {
			if strings.Contains(text, secret) {
				t.Errorf("%s gives away %s", place, secret)
			}
		}
	}
}
