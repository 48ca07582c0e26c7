package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/internal/devcluster"
	"github.com/egret-stream/egret/internal/devcluster/clustertest"
	"github.com/egret-stream/egret/internal/statemgr"
)

func TestJobFilesOnANomadWithACLsAndTLS(t *testing.T) {
	data := t.TempDir() // removed after the cluster has stopped the tasks that write there
	c := cluster{clustertest.Nomad(t, devcluster.NomadOptions{Secure: true})}
	for name, test := range map[string]func(*testing.T){
		"all are valid":                      c.testAllAreValid,
		"Prometheus finds containers":        c.testPrometheusFindsContainers,
		"ZooKeeper forms a guarded ensemble": func(t *testing.T) { c.testZooKeeperFormsAGuardedEnsemble(t, data) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

type cluster struct{ *devcluster.Nomad }

// nomad runs Nomad's own command, as an administrator would.
func (c cluster) nomad(args ...string) (string, error) {
	cmd := exec.Command("nomad", args...)
	cmd.Env = append(c.Env(), "NOMAD_ADDR="+c.Address, "NOMAD_TOKEN="+c.Tokens[devcluster.Management])
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("nomad %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return string(output), err
}

func (c cluster) runJob(t *testing.T, job string, args ...string) {
	t.Helper()
	_, err := c.nomad(append([]string{"job", "run", "-detach"}, args...)...)
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.nomad("job", "status", job))
			t.Log(c.nomad("alloc", "logs", "-stderr", "-tail", "-n", "40", "-job", job))
		}
	})
}

func eventually(t *testing.T, check func(context.Context) error) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		err := check(ctx)
		if cancel(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func (c cluster) testAllAreValid(t *testing.T) {
	files, err := filepath.Glob("*.nomad.hcl")
	if len(files) == 0 {
		t.Fatal("there are no job files", err)
	}
	clusterFile := filepath.Join(t.TempDir(), "prod.yaml")
	must(t, os.WriteFile(clusterFile, []byte("scheduler: local\n"), 0o600))
	required := map[string][]string{
		"tracker.nomad.hcl":   {"-var", fmt.Sprintf("cluster_files=[%q]", clusterFile)},
		"zookeeper.nomad.hcl": {"-var-file", "zookeeper.vars.hcl"},
	}
	for _, file := range files {
		if output, err := c.nomad(slices.Concat([]string{"job", "validate"}, required[file], []string{file})...); err != nil {
			t.Error(err)
		} else if strings.Contains(output, "Warning") {
			t.Errorf("%s: %s", file, output)
		}
	}
}

// The end-to-end tests scrape real topologies. This shows that discovery needs no token where there are ACLs.
func (c cluster) testPrometheusFindsContainers(t *testing.T) {
	program, err := exec.LookPath("prometheus")
	need(t, err)
	container := filepath.Join(t.TempDir(), "container.hcl")
	must(t, os.WriteFile(container, []byte(`job "container" {
  group "master-b" {
    network {
      port "http" {}
    }
    service {
      name     = "egret-metrics"
      provider = "nomad"
      port     = "http"
      tags     = ["env=live", "role=shop", "topology=orders.v2", "container=master-b"]
    }
    task "sleep" {
      driver = "raw_exec"
      config {
        command = "/bin/sleep"
        args    = ["600"]
      }
    }
  }
}`), 0o600))
	c.runJob(t, "egret-prometheus", "-var", "program="+program, "-var", "port=0", "prometheus.nomad.hcl")
	c.runJob(t, "container", container)

	eventually(t, func(ctx context.Context) error {
		services, _, err := c.API().Services().Get("egret-prometheus", new(api.QueryOptions).WithContext(ctx))
		if len(services) == 0 {
			return errors.Join(errors.New("there is no service egret-prometheus"), err)
		}
		client := http.Client{Timeout: 10 * time.Second}
		response, err := client.Get(fmt.Sprintf("http://%s:%d/api/v1/targets", services[0].Address, services[0].Port))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		type labels struct{ Role, Env, Topology, Container string }
		var reply struct {
			Data struct{ ActiveTargets []struct{ Labels labels } }
		}
		err = errors.Join(err, json.Unmarshal(body, &reply))
		if found := reply.Data.ActiveTargets; len(found) != 1 || found[0].Labels != (labels{"shop", "live", "orders.v2", "0"}) {
			return errors.Join(fmt.Errorf("the targets are %s", body), err)
		}
		return nil
	})
}

func (c cluster) testZooKeeperFormsAGuardedEnsemble(t *testing.T, data string) {
	hosts := []string{"127.0.0.1", "127.0.0.2", "127.0.0.3"}
	if runtime.GOOS != "linux" {
		hosts = hosts[:1] // loopback has one address
	}
	var members []string
	for i, host := range hosts {
		members = append(members, fmt.Sprintf(`{node="n%d", host=%q}`, i+1, host))
	}
	ports := freePorts(t, 3)
	args := []string{
		"-var", "members=[" + strings.Join(members, ", ") + "]", "-var", "data_dir=" + data,
		"-var", fmt.Sprintf("ports={client=%d, quorum=%d, election=%d}", ports...),
	}
	if classPath := os.Getenv("EGRET_ZOOKEEPER_CLASSPATH"); classPath != "" {
		args = append(args, "-var", fmt.Sprintf("classpath=[%q]", classPath))
	} else {
		_, err := os.Stat("/usr/share/java/zookeeper.jar")
		need(t, err)
	}
	cert, key := selfSigned(t, hosts)
	_, _, err := c.API().Variables().Create(&api.Variable{
		Path: "nomad/jobs/egret-zookeeper", Items: api.VariableItems{"ca": cert, "cert": cert, "key": key},
	}, nil)
	must(t, err)
	c.runJob(t, "egret-zookeeper", append(args, "zookeeper.nomad.hcl")...)

	open := func(host, user string) statemgr.Manager {
		m, err := statemgr.Open(fmt.Sprintf("zk://%s:%d/egret?tls=true", host, ports[0]),
			statemgr.Credentials{User: user, Password: "test-only", CA: cert, Cert: cert, Key: key})
		must(t, err)
		t.Cleanup(func() { must(t, m.Close()) })
		return m
	}
	anonymous := open(hosts[0], "")
	eventually(t, func(ctx context.Context) error {
		if _, _, err := anonymous.Get(ctx, "node"); !errors.Is(err, statemgr.ErrDenied) {
			return fmt.Errorf("a client without a login got %v", err)
		}
		return nil
	})
	writer := open(hosts[0], "egret")
	eventually(t, func(ctx context.Context) error {
		if _, err := writer.Create(ctx, "node", []byte("shared")); !errors.Is(err, statemgr.ErrExists) {
			return err
		}
		return nil
	})
	for _, host := range hosts {
		reader := open(host, "egret")
		eventually(t, func(ctx context.Context) error {
			if value, _, err := reader.Get(ctx, "node"); string(value) != "shared" {
				return fmt.Errorf("the member at %s has %q; error %v", host, value, err)
			}
			return nil
		})
	}
}

func freePorts(t *testing.T, n int) (ports []any) {
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer l.Close()
		ports = append(ports, l.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// selfSigned gives, in PEM, a certificate for the hosts that is its own authority, and its key.
func selfSigned(t *testing.T, hosts []string) (cert, key string) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "zookeeper"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	for _, host := range hosts {
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(host))
	}
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(private)
	must(t, errors.Join(certErr, keyErr))
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}
