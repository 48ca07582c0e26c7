package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/egret-stream/egret/internal/yamlfile"
)

const (
	builtIn      = "local"
	defaultNodes = 3
)

// validName is safe in a path, a URL and a job's name.
var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)

// Load resolves cluster[/role[/env]]. The cluster is the built-in "local" or the file $EGRET_HOME/clusters/NAME.yaml.
// A cluster with the local scheduler keeps its jobs, and by default its state and storage, in $EGRET_HOME/NAME.
func Load(spec string) (Config, error) {
	c, err := parseSpec(spec)
	if err != nil {
		return Config{}, err
	}
	home, err := Home()
	if err != nil {
		return Config{}, err
	}
	path := filepath.Join(home, "clusters", c.Name+".yaml")
	f, err := yamlfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		if c.Name != builtIn {
			return Config{}, unknownCluster(c.Name, path)
		}
		f, err = yamlfile.Parse(path, nil)
	}
	if err != nil {
		return Config{}, err
	}

	if c.Name == builtIn {
		c.Scheduler = SchedulerLocal
	}
	f.Decode(&c)
	c.check(f)
	if err := f.Err(); err != nil {
		return Config{}, err
	}
	if c.Scheduler == SchedulerLocal {
		c.fillLocal(filepath.Join(home, c.Name))
	} else if err := c.Nomad.fillFromEnvironment(); err != nil {
		return Config{}, fmt.Errorf("cluster %s: %w", c.Name, err)
	}
	if err := c.loadCredentials(); err != nil {
		return Config{}, fmt.Errorf("cluster %s: %w", c.Name, err)
	}
	return c, nil
}

func parseSpec(spec string) (Config, error) {
	parts := strings.Split(spec, "/")
	if len(parts) > 3 || strings.HasSuffix(spec, ".yaml") {
		return Config{}, fmt.Errorf("%q does not name a cluster; write cluster[/role[/env]], "+
			"such as local or prod/billing/live", spec)
	}
	for i, part := range parts {
		if !validName.MatchString(part) {
			return Config{}, fmt.Errorf("the %s in %q must be 1 to 63 letters, digits, _ or -; "+
				"write cluster[/role[/env]]", []string{"cluster", "role", "env"}[i], spec)
		}
	}
	parts = append(parts, "default", "default")
	return Config{Name: parts[0], Role: parts[1], Env: parts[2]}, nil
}

// Home gives $EGRET_HOME. It is absolute, since containers run in other folders.
func Home() (string, error) {
	home := cmp.Or(os.Getenv("EGRET_HOME"), "~/.egret")
	if home == "~" || strings.HasPrefix(home, "~/") {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot find %s: %w; set EGRET_HOME to a folder for Egret's files", home, err)
		}
		home = filepath.Join(user, home[1:])
	}
	return filepath.Abs(home)
}

// Names lists the clusters that there are, without checking their files.
func Names() []string {
	known := []string{builtIn}
	home, err := Home()
	if err != nil {
		return known
	}
	entries, _ := os.ReadDir(filepath.Join(home, "clusters")) // without the folder, there is only the built-in one
	for _, entry := range entries {
		if other, ok := strings.CutSuffix(entry.Name(), ".yaml"); ok && validName.MatchString(other) {
			known = append(known, other)
		}
	}
	slices.Sort(known)
	return slices.Compact(known)
}

func unknownCluster(name, path string) error {
	misnamed := strings.TrimSuffix(path, ".yaml") + ".yml"
	if _, err := os.Stat(misnamed); err == nil {
		return fmt.Errorf("unknown cluster %q; rename %s to end in .yaml", name, misnamed)
	}
	return fmt.Errorf(`unknown cluster %q; the known ones are: %s. To add it, write %s like this:

  scheduler: nomad
  nomad: {address: "http://127.0.0.1:4646"}
  state: zk://127.0.0.1:2181/egret
  storage: file:///srv/egret`, name, strings.Join(Names(), ", "), path)
}

func (c *Config) fillLocal(dir string) {
	fileURL := func(name string) string {
		return (&url.URL{Scheme: "file", Path: filepath.Join(dir, name)}).String()
	}
	c.Dir = filepath.Join(dir, "jobs")
	c.State = cmp.Or(c.State, fileURL("state"))
	c.Storage = cmp.Or(c.Storage, fileURL("storage"))
	c.Nodes = cmp.Or(c.Nodes, defaultNodes)
}

// fillFromEnvironment fixes now what Nomad's client would otherwise look up in each container's own environment.
func (n *Nomad) fillFromEnvironment() error {
	if address := os.Getenv("NOMAD_ADDR"); n.Address == "" && address != "" {
		if err := checkAddress(address); err != nil {
			return fmt.Errorf("NOMAD_ADDR: %w", err)
		}
		n.Address = address
	}
	if namespace := os.Getenv("NOMAD_NAMESPACE"); n.Namespace == "" && namespace != "" {
		if err := checkName("namespace", namespace); err != nil {
			return fmt.Errorf("NOMAD_NAMESPACE: %w", err)
		}
		n.Namespace = namespace
	}
	if region := os.Getenv("NOMAD_REGION"); n.Region == "" && region != "" {
		if err := checkName("region", region); err != nil {
			return fmt.Errorf("NOMAD_REGION: %w", err)
		}
		n.Region = region
	}
	return nil
}
