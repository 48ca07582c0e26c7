package cluster

import (
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/egret-stream/egret/internal/scheduler/nomad"
)

// newHome points EGRET_HOME at a new folder with an awkward name and the given cluster files.
func newHome(t *testing.T, files map[string]string) string {
	t.Helper()
	home := filepath.Join(t.TempDir(), "my 100% #1 home?")
	t.Setenv("EGRET_HOME", home)
	t.Setenv("NOMAD_ADDR", "")
	t.Setenv("NOMAD_NAMESPACE", "")
	t.Setenv("NOMAD_REGION", "")
	if err := os.MkdirAll(filepath.Join(home, "clusters"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(home, "clusters", name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func mustLoad(t *testing.T, spec string) Config {
	t.Helper()
	c, err := Load(spec)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func expectRefusal(t *testing.T, spec, want string) {
	t.Helper()
	if _, err := Load(spec); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%q: got %v\nwant %s", spec, err, want)
	}
}

const onNomad = "scheduler: nomad\nstate: zk://127.0.0.1:2181/egret\nstorage: file:///srv/egret\n"

func TestLocalKeepsEverythingInItsHome(t *testing.T) {
	home := newHome(t, nil)
	c := mustLoad(t, "local")
	if c.Role != "default" || c.Env != "default" || c.Nodes != 3 || c.Dir != filepath.Join(home, "local", "jobs") {
		t.Errorf("got %+v", c)
	}
	cluster, err := c.Open()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := cluster.State.Create(t.Context(), "note", []byte("x")); err != nil {
		t.Error(err)
	}
	if err := cluster.Storage.Put(t.Context(), "note", []byte("x")); err != nil {
		t.Error(err)
	}
	if err := cluster.Close(); err != nil {
		t.Error(err)
	}
	for _, name := range []string{"state", "storage"} {
		if entries, err := os.ReadDir(filepath.Join(home, "local", name)); len(entries) == 0 {
			t.Errorf("nothing was written to %s; error %v", name, err)
		}
	}
}

func TestHomeIsAlwaysAbsolute(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", filepath.Join(dir, "ann"))
	for value, want := range map[string]string{"": "ann/.egret", "~/e": "ann/e", "here": "here"} {
		t.Setenv("EGRET_HOME", value)
		if got := mustLoad(t, "local").Dir; got != filepath.Join(dir, want, "local", "jobs") {
			t.Errorf("EGRET_HOME=%q gives %s", value, got)
		}
	}
}

func TestLocalClustersCanBeTunedAndShareNothing(t *testing.T) {
	newHome(t, map[string]string{"local.yaml": "nodes: 5", "other.yaml": "scheduler: local\ncontainer: {cpu: 0.5}"})
	a, b := mustLoad(t, "local/team"), mustLoad(t, "other")
	if a.Nodes != 5 || a.Role != "team" || b.Nodes != 3 || b.Container != (Container{CPU: 0.5}) {
		t.Errorf("got %+v and %+v", a, b)
	}
	if a.Dir == b.Dir || a.State == b.State || a.Storage == b.Storage {
		t.Errorf("%+v and %+v overlap", a, b)
	}
}

func TestAFileWinsOverTheEnvironmentAndSurvivesJSON(t *testing.T) {
	newHome(t, map[string]string{"prod.yaml": `scheduler: nomad
nomad:
  address: https://127.0.0.1:4646
  datacenters: [dc1, dc2]
  node_pool: big
  constraints: [{attribute: "${meta.rack}", value: 7}, {attribute: meta.spot, operator: is_not_set}]
  priority: 70
  driver: raw_exec
state: zk://127.0.0.1:2181,127.0.0.1:2182/egret
storage: file:///srv/egret
container: {cpu: 1, memory: 512MiB, instances: 8}
platform: linux/arm64
`, "bare.yaml": onNomad})
	t.Setenv("NOMAD_ADDR", "http://127.0.0.1:5656")
	t.Setenv("NOMAD_NAMESPACE", "streams")
	t.Setenv("NOMAD_REGION", "eu")
	want := Config{
		Name: "prod", Role: "billing", Env: "live", Scheduler: "nomad",
		Nomad: Nomad{
			Address: "https://127.0.0.1:4646", Region: "eu", Namespace: "streams", Datacenters: []string{"dc1", "dc2"},
			NodePool: "big", Priority: 70, Driver: "raw_exec",
			Constraints: []nomad.Constraint{{Attribute: "${meta.rack}", Value: "7"}, {Attribute: "meta.spot", Operator: "is_not_set"}},
		},
		State: "zk://127.0.0.1:2181,127.0.0.1:2182/egret", Storage: "file:///srv/egret",
		Container: Container{1, 512 << 20, 8}, Platform: "linux/arm64",
	}
	data, err := json.Marshal(mustLoad(t, "prod/billing/live"))
	if err != nil {
		t.Fatal(err)
	}
	var got Config
	if err := json.Unmarshal(data, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, error %v", got, err)
	}

	if got := mustLoad(t, "bare").Nomad.Address; got != "http://127.0.0.1:5656" {
		t.Errorf("the address is %q", got)
	}
	t.Setenv("NOMAD_NAMESPACE", "*")
	expectRefusal(t, "bare", `NOMAD_NAMESPACE: "*" is not one`)
	t.Setenv("NOMAD_ADDR", "127.0.0.1:4646")
	expectRefusal(t, "bare", `NOMAD_ADDR: "127.0.0.1:4646" is not a Nomad address`)
}

func TestOpenWaitsForNoServer(t *testing.T) {
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = silent.Close() }()
	newHome(t, map[string]string{"prod.yaml": fmt.Sprintf(
		"scheduler: nomad\nnomad: {address: 'http://%s'}\nstate: zk://%[1]s/egret\nstorage: %s",
		silent.Addr(), &url.URL{Scheme: "file", Path: t.TempDir()})})
	cluster, err := mustLoad(t, "prod").Open()
	if err != nil {
		t.Fatal(err)
	}
	if err := cluster.Close(); err != nil {
		t.Error(err)
	}
}

func TestBadNamesAreRefused(t *testing.T) {
	newHome(t, map[string]string{"prod.yaml": onNomad, "old.yml": onNomad})
	for spec, want := range map[string]string{
		"":                                 `the cluster in "" must be`,
		"../prod":                          "the cluster in",
		"local//live":                      "the role in",
		"local/a/b c":                      "the env in",
		"local/" + strings.Repeat("r", 64): "1 to 63",
		"local/a/b/c":                      "does not name a cluster",
		"prod.yaml":                        "does not name a cluster",
		"prd":                              "the known ones are: local, prod. To add it, write",
		"old":                              "to end in .yaml",
	} {
		expectRefusal(t, spec, want)
	}
}

func TestBadFilesAreRefusedAtThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"":                 "1:1: scheduler is missing",
		"scheduler: nomda": `1:1: unknown scheduler "nomda"; did you mean "nomad"?`,
		"scheduler: nomad": "1:1: storage is missing",
		"scheduler: local\nstate: 127.0.0.1:2181":                                         `2:1: state "127.0.0.1:2181"`,
		"scheduler: local\nstorage: data":                                                 `2:1: storage "data"`,
		"scheduler: local\nnodes: 0":                                                      "2:1: nodes is 0",
		"scheduler: local\ndir: /tmp":                                                     `2:1: unknown key "dir"`,
		"scheduler: local\nnomad: {driver: exec}":                                         "2:1: the local scheduler has no use",
		onNomad + "nodes: 3":                                                              "4:1: only the local scheduler",
		onNomad + "platform: linux-arm64":                                                 `4:1: unknown platform "linux-arm64"; did you mean "linux/arm64"?`,
		onNomad + "container: {memory: 512}":                                              "4:13: memory is 512 bytes",
		onNomad + "container: {cpu: 2000}":                                                "4:13: cpu, which counts cores, is 2000",
		onNomad + "container: {instances: -1}":                                            "4:13: instances is -1",
		onNomad + "nomad: {driver: rawexec}":                                              `4:9: unknown driver "rawexec"; did you mean "raw_exec"?`,
		onNomad + "nomad: {driver: docker}":                                               "4:9: the driver docker hides the node's folders",
		onNomad + "nomad: {image: debian}":                                                "4:9: only the driver docker has an image",
		onNomad + "nomad: {priority: 0}":                                                  "4:9: priority is 0",
		onNomad + "nomad: {node_pool: 'a b'}":                                             `4:9: "a b" is not one Nomad node pool`,
		onNomad + "nomad: {constraints: [{attribute: rack, value: a}]}":                   `4:23: "rack" is not an attribute`,
		onNomad + "nomad: {constraints: [{attribute: meta.a}]}":                           "4:23: the constraint has no value",
		onNomad + "nomad: {constraints: [{attribute: meta.a, operator: distinct_hosts}]}": "4:23: unknown operator",
		onNomad + "nomad: {datacenters: ['a,b']}":                                         `4:23: "a,b" is not one datacenter`,
		onNomad + "nomad: {address: 'http://h:0'}":                                        `4:9: "http://h:0" is not a Nomad address`,
		onNomad + "nomad: {address: 'http://u:pw@h'}":                                     "4:9: the Nomad address holds a login",
	} {
		newHome(t, map[string]string{"c.yaml": text})
		expectRefusal(t, "c", "c.yaml:"+want)
	}
	newHome(t, map[string]string{"local.yaml": onNomad})
	expectRefusal(t, "local", "local.yaml:1:1: the cluster named local always")
}

func TestOnlyTheMasterGetsIntoNomadAndNotAsTheSubmitter(t *testing.T) {
	newHome(t, map[string]string{"prod.yaml": onNomad})
	t.Setenv("NOMAD_TOKEN", "the submitter's")
	for _, token := range []string{"the master's", ""} {
		t.Setenv(nomad.EnvMasterToken, token)
		all, master := mustLoad(t, "prod").ForContainers()
		if all.Nomad != (nomad.Credentials{}) || master.Nomad != (nomad.Credentials{Token: token}) {
			t.Errorf("workers get %q and the master %q", all.Values(), master.Values())
		}
	}
	t.Setenv(nomad.EnvMasterToken, "the submitter's")
	expectRefusal(t, "prod", "is the same as NOMAD_TOKEN")
}
