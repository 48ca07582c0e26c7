package hosted

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/egret-stream/egret/internal/secret"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// A Submission is a topology file or a Python script, with what it is given.
type Submission struct {
	Path       string
	Args       []string          // a script's own, or a file's properties
	Env        map[string]string // added to the environment
	Properties map[string]string // the configuration that was given with it
	Secrets    []string          // the names of those in Env whose values must not be stored
	ToRun      bool              // and not only to be described, so it needs its passwords among the secrets
}

// Hosts reports whether a file is of a kind that this package runs.
func Hosts(path string) bool {
	ext := strings.ToLower(filepath.Ext(path))
	return isScript(path) || ext == ".yaml" || ext == ".yml"
}

func isScript(path string) bool { return strings.EqualFold(filepath.Ext(path), ".py") }

// A Bundle is a topology with its files. An egret binary becomes that topology's program when Bytes are appended.
type Bundle struct {
	Bytes []byte
	// Compiled names a program among the files that runs only on this machine's platform, if there is one.
	Compiled string
}

// Pack reads a topology, reports all the mistakes that show before its components are asked, and gathers its files.
// It may leave anything in the folder scratch.
func Pack(ctx context.Context, s Submission, scratch string) (Bundle, error) {
	dir, err := filepath.Abs(filepath.Dir(s.Path))
	if err != nil {
		return Bundle{}, err
	}
	m := manifest{Name: s.Path, Overrides: maps.Clone(s.Properties)}
	maps.DeleteFunc(m.Overrides, func(key, _ string) bool { return !strings.HasPrefix(key, heronPrefix) })
	files := shipment{dir: dir, entries: sdkEntries()}
	if isScript(s.Path) {
		m.Script, m.Args = filepath.Base(s.Path), s.Args
		if m.Text, err = describeScript(ctx, s, scratch); err == nil {
			err = files.add(m.Script)
		}
	} else {
		m.Text, err = readText(s.Path)
	}
	if err != nil {
		return Bundle{}, err
	}

	f, err := yamlfile.Parse(m.Name, []byte(m.Text))
	if err != nil {
		return Bundle{}, m.explain(err)
	}
	var unused error
	if m.Script == "" {
		v, err := newVariables(s)
		if err != nil {
			return Bundle{}, err
		}
		m.Values, unused = v.used, v.substitute(f, m.Name)
	}
	f.Substitute(s.refuseSecrets)
	t := decode(f, m.Script != "", m.Overrides)
	files.gather(t, m.Script != "")
	for _, p := range t.passwords {
		if s.ToRun && !slices.Contains(s.Secrets, p.variable) {
			f.Errorf(p.path, "the containers would not have %s; export it, and submit with --secret %[1]s", p.variable)
		}
	}
	if err := errors.Join(m.explain(f.Err()), unused); err != nil {
		return Bundle{}, err
	}
	data, err := zipped(m, files.entries)
	return Bundle{data, compiled(t, files)}, err
}

// readText reads no more than the loader needs to refuse a file that is too large.
func readText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, 4<<20))
	return string(yamlfile.ToUTF8(data)), err
}

// refuseSecrets catches a secret that has come by another way than its name, as through a script's own code.
func (s Submission) refuseSecrets(text string) (string, error) {
	for _, name := range s.Secrets {
		if secret.NewFilter(s.Env[name]).Finds(text) {
			return "", fmt.Errorf("a value holds the secret %s, and would be stored; name it in passwordEnv, "+
				"or have the component read it from its environment", name)
		}
	}
	return text, nil
}

// explain takes lines and columns out of the mistakes of a script, as they are those of a file that its author
// never sees.
func (m manifest) explain(mistakes error) error {
	if mistakes == nil || m.Script == "" {
		return mistakes
	}
	place := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(m.Name) + `:\d+:\d+:`)
	return errors.New(place.ReplaceAllLiteralString(mistakes.Error(), m.Name+":"))
}

// compiled gives a shipped program that is no script, or "".
func compiled(t *topology, files shipment) string {
	for _, c := range t.components() {
		for _, words := range [][]string{c.Command, c.Shell} {
			if len(words) == 0 || !isShipped(words[0]) {
				continue
			}
			if data := files.entries[filepath.Join(filesFolder, words[0])].data; len(data) < 2 || string(data[:2]) != "#!" {
				return words[0]
			}
		}
	}
	return ""
}
