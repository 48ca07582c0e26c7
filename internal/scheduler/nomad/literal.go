package nomad

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/egret-stream/egret/scheduler"
)

// metaDollar is an entry of the job's metadata whose value is a dollar sign.
const metaDollar = "egret_dollar"

// literalProgram returns the words for a driver's configuration and the task's environment that, once Nomad has
// interpolated them, are the job's command, arguments and environment.
func literalProgram(job scheduler.Job) (words []string, env map[string]string) {
	env = make(map[string]string)
	for name, value := range job.Env {
		env[name] = literalEnv(value)
	}
	words = append([]string{job.Command}, job.Args...)

	// What HCL cannot carry goes by way of the environment and a shell, which replaces itself with the program.
	if slices.ContainsFunc(words, beyondHCL) {
		script := "exec"
		for i, word := range words {
			name := fmt.Sprint("EGRET_ARG_", i)
			env[name] = literalEnv(word)
			script += ` "$` + name + `"`
		}
		words = []string{"/bin/sh", "-c", script}
	}
	for i, word := range words {
		words[i] = literalConfig(word)
	}
	return words, env
}

// beyondHCL reports whether HCL would change s however it is escaped: it normalizes Unicode, and drops a byte
// order mark.
func beyondHCL(s string) bool {
	return !norm.NFC.IsNormalString(s) || strings.HasPrefix(s, "\ufeff")
}

// literalEnv protects the value of a variable. Nomad replaces each ${NAME} there that it knows and has no escape,
// but it makes only one pass, so a dollar sign that is itself a replacement is safe.
func literalEnv(s string) string {
	return strings.ReplaceAll(s, "${", "${NOMAD_META_"+metaDollar+"}{")
}

// literalConfig protects a string in a driver's configuration, which Nomad evaluates as an HCL template. HCL's own
// escapes, $${ and %%{, go wrong after a further $ or %, so each run of those signs becomes a quoted expression.
func literalConfig(s string) string {
	var out strings.Builder
	for {
		start := strings.IndexAny(s, "$%")
		if start < 0 {
			return out.String() + s
		}
		signs := s[start : len(s)-len(strings.TrimLeft(s[start:], "$%"))]
		out.WriteString(s[:start] + `${"` + signs + `"}`)
		s = s[start+len(signs):]
	}
}
