package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/internal/devcluster"
	"github.com/egret-stream/egret/internal/devcluster/clustertest"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/storage"
)

// lease is how long a silent master keeps its place.
const lease = 3 * time.Second

// A site is one test's EGRET_HOME, with one cluster in it. It has its own storage and its own way to the servers, so
// that those can fail for it alone.
type site struct {
	t       *testing.T
	home    string
	cluster string
	state   string // the state manager's URL, past any proxy
	login   statemgr.Credentials
	env     []string        // of egret, besides EGRET_HOME
	bucket  storage.Storage // nil if storage is a folder

	// These are nil on local.
	servers              *devcluster.Cluster
	nomad                *api.Client
	toNomad, toZooKeeper *clustertest.Proxy
}

// newHome makes a site that has yet to be configured.
func newHome(t *testing.T, servers *devcluster.Cluster) *site {
	t.Helper()
	home, err := os.MkdirTemp(suite.dir, "home")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(home)) })
	s := &site{t: t, home: home, cluster: "local", servers: servers}
	s.state = "file://" + s.path("state")
	// A supervisor is the egret that started it, so with this link every process of the site has its home in its path.
	must(t, os.Link(program(t, "egret"), s.path("egret")))
	must(t, os.Mkdir(s.path("clusters"), 0o755))
	must(t, os.Mkdir(s.path("disk"), 0o755))
	s.pointStorageAt("disk")
	return s
}

// newSite makes a site whose cluster runs on the servers, or is local if they are nil.
func newSite(t *testing.T, servers *devcluster.Cluster) *site {
	t.Helper()
	s := newHome(t, servers)
	state := s.state
	if servers != nil {
		var err error
		s.cluster, s.state = "dev", servers.StateURL
		s.nomad, err = api.NewClient(&api.Config{Address: servers.Nomad.Address})
		must(t, err)
		t.Cleanup(s.nomad.Close)
		s.toNomad = clustertest.NewProxy(t, strings.TrimPrefix(servers.Nomad.Address, "http://"))
		s.toZooKeeper = clustertest.NewProxy(t, servers.ZooKeeper.Address)
		state = strings.Replace(s.state, servers.ZooKeeper.Address, s.toZooKeeper.Address, 1)
		s.configure("scheduler: nomad\nnomad: {address: %q}", "http://"+s.toNomad.Address)
	}
	s.configure("state: %q\nstorage: %q", state+"?session="+lease.String(), "file://"+s.path("storage"))
	return s
}

func (s *site) path(name ...string) string { return filepath.Join(s.home, filepath.Join(name...)) }

// configure adds lines to the cluster's file.
func (s *site) configure(format string, args ...any) {
	file := s.path("clusters", s.cluster+".yaml")
	text, _ := os.ReadFile(file) // at first there is none
	must(s.t, os.WriteFile(file, fmt.Appendf(text, format+"\n", args...), 0o644))
}

// pointStorageAt makes the storage path lead to another name in the home, in one step.
func (s *site) pointStorageAt(name string) {
	must(s.t, os.Symlink(name, s.path("storage.new")))
	must(s.t, os.Rename(s.path("storage.new"), s.path("storage")))
}

// storedFiles lists all that storage holds, hidden files too.
func (s *site) storedFiles() (names []string) {
	if s.bucket != nil {
		names, err := s.bucket.List(context.Background(), "default")
		must(s.t, err)
		return names
	}
	must(s.t, fs.WalkDir(os.DirFS(s.path("disk")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// egret runs the command and gives its standard output. An error includes its standard error.
func (s *site) egret(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(s.path("egret"), args...)
	cmd.Env, cmd.Stderr = slices.Concat(os.Environ(), []string{"EGRET_HOME=" + s.home}, s.env), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("egret %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), err
}

// processes gives the command lines of the site's processes, by id.
func (s *site) processes() map[int]string {
	listing, err := exec.Command("ps", "-A", "-ww", "-o", "pid=", "-o", "args=").Output()
	must(s.t, err)
	found := map[int]string{}
	for line := range strings.Lines(string(listing)) {
		var pid int
		var path string
		if _, err := fmt.Sscan(line, &pid, &path); err == nil && strings.HasPrefix(path, s.home+"/") {
			_, found[pid], _ = strings.Cut(strings.TrimSpace(line), " ")
		}
	}
	return found
}

// supervisor gives the id of the process that keeps local's containers running.
func (s *site) supervisor() int {
	s.t.Helper()
	for pid, command := range s.processes() {
		if command == s.path("egret") {
			return pid
		}
	}
	s.t.Fatal("there is no supervisor")
	return 0
}

// signal signals those of the processes that are still the site's, and reports whether all were.
func (s *site) signal(signal syscall.Signal, pids ...int) (all bool) {
	ours, all := s.processes(), true
	for _, pid := range pids {
		all = ours[pid] != "" && syscall.Kill(pid, signal) == nil && all
	}
	return all
}

// mend ends any fault that a failed test has left in place.
func (s *site) mend() {
	s.pointStorageAt("disk")
	if s.toNomad != nil {
		s.toNomad.Restore()
		s.toZooKeeper.Restore()
	}
	for pid := range s.processes() {
		_ = syscall.Kill(pid, syscall.SIGCONT) // it may have ended
	}
}
