// Package check owns the rules for a well-formed job, so that every scheduler refuses the same input.
package check

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/egret-stream/egret/scheduler"
)

const (
	maxJobName       = 255
	maxContainerName = 63
)

// Job reports the first reason why job cannot be submitted.
func Job(job scheduler.Job) error {
	if !JobName(job.Name) {
		return fmt.Errorf("job name %q is not valid; use 1 to %d letters, digits, dots, underscores and hyphens",
			job.Name, maxJobName)
	}
	if !filepath.IsAbs(job.Command) {
		return fmt.Errorf("job %s: command %q is not an absolute path", job.Name, job.Command)
	}
	for _, arg := range append([]string{job.Command}, job.Args...) {
		if !isText(arg) {
			return fmt.Errorf("job %s: argument %q must be UTF-8 text without NUL bytes", job.Name, arg)
		}
	}
	for name, value := range job.Env {
		if !isName(name, "_") || ('0' <= name[0] && name[0] <= '9') {
			return fmt.Errorf("job %s: variable name %q is not valid; use letters, digits and underscores, "+
				"and no digit first", job.Name, name)
		}
		if !isText(value) {
			return fmt.Errorf("job %s: variable %s must be UTF-8 text without NUL bytes", job.Name, name)
		}
	}
	if len(job.Containers) == 0 {
		return fmt.Errorf("job %s has no containers; it needs at least one", job.Name)
	}
	return Containers(job.Name, job.Containers)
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
	return len(name) <= maxJobName && isName(name, "._-") && strings.Trim(name, ".") != ""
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
