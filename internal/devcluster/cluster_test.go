package devcluster_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/hashicorp/nomad/api"
	"go.uber.org/goleak"
	"go.yaml.in/yaml/v3"

	"github.com/egret-stream/egret/internal/devcluster"
	"github.com/egret-stream/egret/internal/devcluster/clustertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func nomadClient(t *testing.T, address string) *api.Client {
	client, err := api.NewClient(&api.Config{Address: address})
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// runStubbornTask starts a task that ignores Nomad's request to stop, and gives its pid and its executor's.
func runStubbornTask(t *testing.T, client *api.Client, name string) []int {
	t.Helper()
	file := filepath.Join(t.TempDir(), "pids")
	task := api.NewTask("task", "raw_exec").SetConfig("command", "/bin/sh").
		SetConfig("args", []string{"-c", `trap "" INT TERM; echo $PPID $$ >"$0"; exec sleep 600`, file})
	task.KillTimeout = new(30 * time.Second)
	job := api.NewServiceJob(name, name, "global", 50).AddDatacenter("dc1").
		AddTaskGroup(api.NewTaskGroup("group", 1).AddTask(task))
	_, _, err := client.Jobs().Register(job, nil)
	must(t, err)

	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		pids := make([]int, 2)
		data, _ := os.ReadFile(file)
		if _, err := fmt.Sscanf(string(data), "%d %d\n", &pids[0], &pids[1]); err == nil {
			return pids
		}
	}
	t.Fatalf("job %s did not start", name)
	return nil
}

// runs counts a zombie as ended, since a container's first process may never reap orphans.
func runs(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}

func TestClusterRunsTasksAcrossAServerRestartAndLeavesNothing(t *testing.T) {
	t.Parallel()
	began := time.Now()
	c := clustertest.Cluster(t, devcluster.NomadOptions{})
	t.Log("start:", time.Since(began))

	var file struct {
		Nomad          struct{ Address string }
		State, Storage string
	}
	data, err := os.ReadFile(filepath.Join(c.Dir, "clusters", "dev.yaml"))
	must(t, err)
	must(t, yaml.Unmarshal(data, &file))
	if file.State != "zk://"+c.ZooKeeper.Address+"/egret" || file.Storage != "file://"+c.Dir+"/storage" {
		t.Errorf("the cluster file is:\n%s", data)
	}
	client := nomadClient(t, file.Nomad.Address)
	nodes, _, err := client.Nodes().List(nil)
	must(t, err)
	var names []string
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	if slices.Sort(names); !slices.Equal(names, []string{"n1", "n2", "n3"}) {
		t.Errorf("the nodes are %v", names)
	}

	pids := runStubbornTask(t, client, "before")
	c.Nomad.StopServer()
	if _, err := client.Status().Leader(); err == nil {
		t.Error("the stopped server answers")
	}
	began = time.Now()
	must(t, c.Nomad.StartServer(t.Context()))
	t.Log("restart:", time.Since(began))
	pids = append(pids, runStubbornTask(t, client, "after")...)
	t.Log("restart and a new task:", time.Since(began))
	if !runs(pids[1]) {
		t.Error("the restart ended a task")
	}

	c.Nomad.StopServer()
	began = time.Now()
	must(t, c.Close())
	t.Log("close:", time.Since(began))
	for _, pid := range append(pids, c.ZooKeeper.PID()) {
		if runs(pid) {
			t.Errorf("process %d still runs", pid)
		}
	}
	mounts, err := exec.Command("mount").Output()
	must(t, err)
	if strings.Contains(string(mounts), c.Dir) {
		t.Errorf("mounts are left below %s:\n%s", c.Dir, mounts)
	}
}

func TestClientsHaveTheGivenSizeAndPortsOfTheirOwn(t *testing.T) {
	t.Parallel()
	nomad := clustertest.Nomad(t, devcluster.NomadOptions{Clients: 2, CPUMHz: 1500, MemoryMB: 700})
	nodes, _, err := nomadClient(t, nomad.Address).Nodes().List(
		&api.QueryOptions{Params: map[string]string{"resources": "true"}})
	must(t, err)
	if len(nodes) != 2 {
		t.Fatalf("got %d nodes, want 2", len(nodes))
	}
	a, b := nodes[0].NodeResources, nodes[1].NodeResources
	if a.Cpu.CpuShares != 1500 || a.Memory.MemoryMB != 700 {
		t.Errorf("a node has %d MHz and %d MB", a.Cpu.CpuShares, a.Memory.MemoryMB)
	}
	if a.MinDynamicPort <= b.MaxDynamicPort && b.MinDynamicPort <= a.MaxDynamicPort {
		t.Errorf("ports %d-%d and %d-%d overlap", a.MinDynamicPort, a.MaxDynamicPort, b.MinDynamicPort, b.MaxDynamicPort)
	}
}

type silent struct{}

func (silent) Printf(string, ...any) {}

func TestZooKeeperKeepsItsDataAcrossARestart(t *testing.T) {
	t.Parallel()
	server := clustertest.ZooKeeper(t)
	connect := func() *zk.Conn {
		conn, _, err := zk.Connect([]string{server.Address}, 30*time.Second, zk.WithLogger(silent{}))
		must(t, err)
		return conn
	}
	conn := connect()
	_, err := conn.Create("/kept", []byte("data"), zk.FlagPersistent, zk.WorldACL(zk.PermAll))
	conn.Close()
	must(t, err)

	server.Stop()
	if runs(server.PID()) {
		t.Error("the stopped server runs")
	}
	must(t, server.Start(t.Context()))
	conn = connect()
	defer conn.Close()
	if data, _, err := conn.Get("/kept"); err != nil || string(data) != "data" {
		t.Errorf("got %q, %v", data, err)
	}
}

func TestMissingNomadIsReportedAsNotInstalled(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := devcluster.StartNomad(t.Context(), t.TempDir(), devcluster.NomadOptions{})
	if !errors.Is(err, devcluster.ErrNotInstalled) {
		t.Errorf("got %v", err)
	}
}

func brokenNomad(t *testing.T) {
	bin := t.TempDir()
	must(t, os.WriteFile(filepath.Join(bin, "nomad"), []byte("#!/bin/sh\necho out of luck\nexit 3\n"), 0o755))
	t.Setenv("PATH", bin)
}

func TestServerThatExitsIsReportedWithItsLog(t *testing.T) {
	brokenNomad(t)
	dir := t.TempDir()
	for range 2 { // a failed start leaves the folder usable
		_, err := devcluster.StartNomad(t.Context(), dir, devcluster.NomadOptions{})
		if err == nil || !strings.Contains(err.Error(), "out of luck") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnotherClustersFolderIsRefusedAndKept(t *testing.T) {
	brokenNomad(t)
	dir := t.TempDir()
	theirs := filepath.Join(dir, "nomad", "server")
	must(t, os.MkdirAll(theirs, 0o755))
	_, err := devcluster.StartNomad(t.Context(), dir, devcluster.NomadOptions{})
	if err == nil || !strings.Contains(err.Error(), "another cluster") {
		t.Errorf("got %v", err)
	}
	_, err = os.Stat(theirs)
	must(t, err)
}
