// Package check owns the rules for a well-formed job, so that every scheduler refuses the same input.
package check

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/egret-stream/egret/scheduler"
)

const (
	maxContainerName = 63
	maxShortName     = 20
	maxSecrets       = 60 << 10 // one of Nomad's variables holds 64 KiB, and so does a line of its templates
)

var (
	validEndpoint = regexp.MustCompile(`^https?://[\w.:\[\]-]+/?$`)
	validSum      = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// Job reports the first reason why job cannot be submitted.
func Job(job scheduler.Job) error {
	if !JobName(job.Name) {
		return fmt.Errorf("job name %q is not valid; use 1 to %d letters, digits, _, - and ~",
			job.Name, scheduler.MaxJobName)
	}
	for _, arg := range append([]string{job.Command}, job.Args...) {
		if !isText(arg) {
			return fmt.Errorf("job %s: argument %q must be UTF-8 text without NUL bytes", job.Name, arg)
		}
	}
	if err := cmp.Or(program(job), labels(job.Labels), environment(job.Env), hidden(job)); err != nil {
		return fmt.Errorf("job %s: %w", job.Name, err)
	}
	if len(job.Containers) == 0 {
		return fmt.Errorf("job %s has no containers; it needs at least one", job.Name)
	}
	return Containers(job.Name, job.Containers)
}

func program(job scheduler.Job) error {
	switch d := job.Download; {
	case d == nil && !filepath.IsAbs(job.Command):
		return fmt.Errorf("command %q is not an absolute path", job.Command)
	case d == nil:
		return nil
	case job.Command != "":
		return errors.New("it has both a command and a download; give one")
	case !validEndpoint.MatchString(d.Endpoint), !isName(d.Region, "_-"), d.Bucket == "", d.Key == "":
		return fmt.Errorf("its download is not valid: endpoint %q, region %q, bucket %q, key %q",
			d.Endpoint, d.Region, d.Bucket, d.Key)
	case !validSum.MatchString(d.SHA256):
		return fmt.Errorf("its download's SHA-256 %q is not 64 hex digits", d.SHA256)
	}
	return nil
}

func labels(all map[string]string) error {
	for name, value := range all {
		if !isName(name, "._-") || !isName(value, "._-") {
			return fmt.Errorf("label %q=%q is not valid; use letters, digits, dots, underscores and hyphens", name, value)
		}
	}
	return nil
}

func environment(variables map[string]string) error {
	for name, value := range variables {
		if !isName(name, "_") || ('0' <= name[0] && name[0] <= '9') {
			return fmt.Errorf("variable name %q is not valid; use letters, digits and underscores, "+
				"and no digit first", name)
		}
		if !isText(value) {
			return fmt.Errorf("variable %s must be UTF-8 text without NUL bytes", name)
		}
	}
	return nil
}

// hidden checks a job's Secrets, Private and Keys. Its errors never show a value.
func hidden(job scheduler.Job) error {
	for name, private := range job.Private {
		if err := cmp.Or(shortName("container", name), secrets(private)); err != nil {
			return err
		}
	}
	for name, key := range job.Keys {
		if err := shortName("key", name); err != nil {
			return err
		}
		if !isText(key) || len(key) > maxSecrets {
			return fmt.Errorf("key %s must be at most %d KiB of UTF-8 text without NUL bytes", name, maxSecrets>>10)
		}
	}
	return secrets(job.Secrets)
}

func secrets(variables map[string]string) error {
	if encoded, _ := json.Marshal(variables); len(encoded) > maxSecrets { // a map of strings always encodes
		return fmt.Errorf("its secrets take %d KiB, and %d KiB is the most; pass a large one by its address",
			len(encoded)>>10, maxSecrets>>10)
	}
	return environment(variables)
}

func shortName(what, name string) error {
	if !ShortName(name) {
		return fmt.Errorf("%s name %q cannot have secrets; use 1 to %d letters, digits and hyphens",
			what, name, maxShortName)
	}
	return nil
}

// Containers reports the first reason why containers cannot be the set of the named job.
func Containers(job string, containers []scheduler.Container) error {
	seen := make(map[string]bool, len(containers))
	for _, c := range containers {
		if !ContainerName(c.Name) {
			return fmt.Errorf("job %s: container name %q is not valid; use 1 to %d letters, digits and hyphens",
				job, c.Name, maxContainerName)
		}
		if seen[c.Name] {
			return fmt.Errorf("job %s has two containers named %s; give each its own name", job, c.Name)
		}
		seen[c.Name] = true
		if cpu := c.Resources.CPU; cpu < 0 || math.IsNaN(cpu) || math.IsInf(cpu, 0) || c.Resources.Memory < 0 {
			return fmt.Errorf("job %s: container %s asks for %g cores and %d bytes; both must be finite and "+
				"not negative", job, c.Name, cpu, c.Resources.Memory)
		}
	}
	return nil
}

// JobName reports whether a job can have this name.
func JobName(name string) bool {
	return len(name) <= scheduler.MaxJobName && isName(name, "_-~")
}

// ShortName reports whether a key, or a container with private variables, can have this name.
func ShortName(name string) bool {
	return len(name) <= maxShortName && isName(name, "-")
}

// ContainerName reports whether a container can have this name.
func ContainerName(name string) bool {
	return len(name) <= maxContainerName && isName(name, "-")
}

func isName(s, punctuation string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		return !alphanumeric && !strings.ContainsRune(punctuation, r)
	})
}

// isText reports whether s survives both JSON and exec.
func isText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsRune(s, 0)
}
