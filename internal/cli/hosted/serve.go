package hosted

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// Carried reports whether the running program has a topology appended to it.
func Carried() bool {
	self, err := os.Executable()
	return err == nil && carriesBundle(self)
}

// Serve is the main function of a program that carries a topology. It returns only if that cannot be built, and
// then without an error if it has given the cause as its description.
func Serve() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := privateFolder()
	if err != nil {
		return err
	}
	t, err := load(self, dir)
	if err == nil {
		engine.Main(t)
	} else if to := os.Getenv(launch.EnvDescribe); to != "" {
		return os.WriteFile(to, record.Encode(&launch.Description{Error: err.Error(), Version: launch.Version()}), 0o600)
	}
	return err
}

// privateFolder gives a place for the files, within a folder that is removed by whoever started this process. That
// happens also when the process is killed.
func privateFolder() (string, error) {
	const name = "egret"
	if to := os.Getenv(launch.EnvDescribe); to != "" {
		return filepath.Join(filepath.Dir(to), name), nil
	}
	job, err := record.Decode[launch.Job](launch.EnvJob, []byte(os.Getenv(launch.EnvJob)))
	if err != nil {
		return "", err
	}
	variable := "NOMAD_TASK_DIR"
	if cmp.Or(job.Cluster.Scheduler, "local") == "local" {
		variable = "PWD" // where the container was started, and not where it has moved since
	}
	if !filepath.IsAbs(os.Getenv(variable)) {
		return "", fmt.Errorf("the scheduler has not set %s, so there is no place for the topology's files", variable)
	}
	return filepath.Join(os.Getenv(variable), name), nil
}

// load unpacks the bundle at the end of a program into a folder, and builds its topology. An isolated instance finds
// the files there, and must leave them alone, since its container's other processes are using them.
func load(program, dir string) (*engine.Topology, error) {
	var err error
	if os.Getenv(launch.EnvProcess) == "" {
		err = unpack(program, dir)
	}
	if err != nil {
		return nil, err
	}
	m, err := manifestOf(program)
	if err != nil {
		return nil, err
	}
	t, err := m.read()
	if err != nil {
		return nil, err
	}
	return build(t, m, dir)
}

// read gives the topology as Pack found it.
func (m manifest) read() (*topology, error) {
	f, err := yamlfile.Parse(m.Name, []byte(m.Text))
	if err != nil {
		return nil, err
	}
	if m.Script == "" {
		f.Substitute(replay(m.Values).expand)
	}
	t := decode(f, m.Script != "", m.Overrides)
	return t, m.explain(f.Err())
}
