package admin

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/egret-stream/egret/internal/cluster"
	"github.com/egret-stream/egret/internal/devcluster"
	"github.com/egret-stream/egret/internal/devcluster/clustertest"
	"github.com/egret-stream/egret/internal/scheduler/nomad"
	"github.com/egret-stream/egret/scheduler"
)

// wantFindings checks that what is not "ok" or "skipped" is exactly the wanted findings, each of which is given as
// "STATUS CHECK", and words that its detail or fix must have.
func wantFindings(t *testing.T, findings []Finding, want map[string]string) {
	t.Helper()
	seen := 0
	for _, f := range findings {
		words, wanted := want[fmt.Sprint(f.Status, " ", f.Check)]
		switch trouble := f.Status == Failed || f.Status == Warning; {
		case trouble != (f.Fix != ""), trouble && !wanted, !strings.Contains(f.Detail+" "+f.Fix, words):
			t.Errorf("got %+v, want %q", f, want)
		case wanted:
			seen++
		}
	}
	if seen != len(want) {
		t.Errorf("got %+v, want %q", findings, want)
	}
}

func TestDoctorPassesLocalAndLeavesNothing(t *testing.T) {
	c := openLocal(t)
	wantFindings(t, c.Doctor(t.Context()), map[string]string{"ok probe": "on 3 of 3 nodes"})
	files, err := c.Storage.List(t.Context(), c.Config.Role)
	jobs, _ := os.ReadDir(c.Config.Dir)
	nodes, _ := c.State.List(t.Context(), "")
	if len(files)+len(jobs)+len(nodes) > 0 || err != nil {
		t.Errorf("it left %v, %v and %v (error: %v)", files, jobs, nodes, err)
	}
}

func TestDoctorNamesEachFaultOfAClusterWithItsFix(t *testing.T) {
	servers := clustertest.Nomad(t, devcluster.NomadOptions{Clients: 1, MemoryMB: 2048, Secure: true})
	s3 := clustertest.S3(t)
	for _, variable := range append(servers.Env(), s3.Env()...) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	home := t.TempDir()
	t.Setenv("EGRET_HOME", home)
	must(t, os.Mkdir(filepath.Join(home, "clusters"), 0o700))
	must(t, os.WriteFile(filepath.Join(home, "clusters", "c.yaml"), fmt.Appendf(nil,
		"scheduler: nomad\nnomad: {address: %q}\nstate: file://%s/state\nstorage: %q", servers.Address, home, s3.URL("c")), 0o600))
	sound, err := cluster.Load("c")
	must(t, err)
	cannotRestart, err := servers.NewToken(t.Context(), "weak",
		`namespace "default" { capabilities = ["read-job", "submit-job"] }`+"\n"+`node { policy = "read" }`)
	must(t, err)

	type want = map[string]string
	for name, test := range map[string]struct {
		spoil func(*cluster.Config)
		want  want
	}{
		"None": {func(*cluster.Config) {}, want{
			"ok room": "a master and 3 containers", "ok probe": "on 1 of 1 nodes", "ok rights": "",
		}},
		"NoAuthority": {func(c *cluster.Config) { c.Credentials.Nomad.CA = "" }, want{"failed nomad": "NOMAD_CACERT"}},
		"NoCertificate": {func(c *cluster.Config) { c.Credentials.Nomad.Certificate, c.Credentials.Nomad.Key = "", "" },
			want{"failed nomad": "NOMAD_CLIENT_CERT"}},
		"Observer": {func(c *cluster.Config) { c.Credentials.Nomad.Token = servers.Tokens["observer"] },
			want{"failed nomad": `node { policy = "read" }`}},
		"NoMasterTokenAndNoPool": {func(c *cluster.Config) { c.Credentials.Nomad.MasterToken, c.Nomad.NodePool = "", "other" },
			want{"failed master": nomad.EnvMasterToken, "failed nodes": "node pool: n1"}},
		"MightyMasterAndOtherPlatform": {func(c *cluster.Config) {
			c.Credentials.Nomad.MasterToken, c.Platform = servers.Tokens[devcluster.Management], "plan9/arm64"
		}, want{"warning master": "management token", "failed platform": "write platform: " + thisPlatform}},
		"NoDriver": {func(c *cluster.Config) { c.Nomad.Driver = nomad.DriverDocker }, want{"failed driver": "start Docker"}},
		"WrongKeysAndNoRoom": {func(c *cluster.Config) { c.Credentials.Storage.SecretKey, c.Container.Memory = "wrong", 2<<30 },
			want{"failed storage": "s3://", "failed room": "2048 MiB do not fit", "skipped probe": ""}},
		"WeakMasterAndSharedFolder": {func(c *cluster.Config) {
			c.Credentials.Nomad.MasterToken, c.Storage = cannotRestart, "file://"+home+"/storage"
		}, want{"ok probe": "", "failed rights": "alloc-lifecycle"}},
	} {
		t.Run(name, func(t *testing.T) {
			config := sound
			test.spoil(&config)
			c, err := New(config)
			must(t, err)
			defer c.Close()
			wantFindings(t, c.Doctor(t.Context()), test.want)
		})
	}
	jobs, _, err := servers.API().Jobs().List(nil)
	must(t, err)
	variables, _, err := servers.API().Variables().List(nil)
	if len(jobs)+len(variables) > 0 || err != nil {
		t.Errorf("it left %d jobs and %d variables (error: %v)", len(jobs), len(variables), err)
	}
}

// elsewhere is a scheduler whose nodes see the world otherwise than the submitter does.
type elsewhere struct {
	scheduler.Scheduler
	change func(*scheduler.Job)
}

func (s elsewhere) Submit(ctx context.Context, job scheduler.Job) error {
	s.change(&job)
	return s.Scheduler.Submit(ctx, job)
}

func TestDoctorTellsWhatOnlyTheNodesCanSee(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	address, ownCopy := closed.Listener.Addr().String(), filepath.Join(t.TempDir(), "program")
	must(t, os.WriteFile(ownCopy, probeScript, 0o700))
	for words, change := range map[string]func(*scheduler.Job){
		"on n1, n2, n3, " + address + " cannot be reached": func(j *scheduler.Job) { j.Args = []string{address} },
		"what is written to the storage does not arrive":   func(j *scheduler.Job) { j.Command = ownCopy },
		"secrets do not arrive":                            func(j *scheduler.Job) { j.Secrets = nil },
		"cannot fetch the program from " + closed.URL: func(j *scheduler.Job) {
			j.Command, j.Download = "", &scheduler.Download{
				Endpoint: closed.URL, Region: "r", Bucket: "b", Key: "k", SHA256: strings.Repeat("0", 64), AccessKey: "a",
			}
		},
	} {
		c := openLocal(t)
		c.Scheduler = elsewhere{c.Scheduler, change}
		wantFindings(t, c.Doctor(t.Context()), map[string]string{"failed probe": words})
	}
}

func TestProbesTryEveryZooKeeperServer(t *testing.T) {
	e := examination{Client: &Client{Cluster: &cluster.Cluster{Config: cluster.Config{State: "zk://a:1,b,[::1]:3/egret?session=4s"}}}}
	if got := e.serviceAddresses(); !slices.Equal(got, []string{"a:1", "b:2181", "[::1]:3"}) {
		t.Errorf("got %q", got)
	}
}
