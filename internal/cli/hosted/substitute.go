package hosted

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/magiconair/properties"

	"github.com/egret-stream/egret/internal/yamlfile"
)

// envPrefix begins a reference to an environment variable, as in ${ENV-HOME}.
const envPrefix = "ENV-"

var reference = regexp.MustCompile(`\$\$\{|\$\{([^}]*)(\}?)`)

// A lookUp gives the value of a reference. Its error is of the type undefined if a default may stand in.
type lookUp func(key string) (string, error)

type undefined struct{ error }

// expand replaces each ${key} and ${key:-default} in a text. What it puts in is not looked at again.
func (find lookUp) expand(text string) (string, error) {
	var errs []error
	expanded := reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$${" {
			return "${"
		}
		parts := reference.FindStringSubmatch(match)
		key, fallback, hasDefault := strings.Cut(parts[1], ":-")
		if key = strings.TrimSpace(key); key == "" || parts[2] == "" || strings.Contains(parts[1], "${") {
			errs = append(errs, fmt.Errorf("%q is no reference; write ${key} or ${key:-default}, or $${ for the text itself", match))
			return match
		}
		value, err := find(key)
		if _, missing := errors.AsType[undefined](err); missing && hasDefault {
			return fallback
		}
		errs = append(errs, err)
		return value
	})
	return expanded, errors.Join(errs...)
}

// variables are what a submission offers to the references in its file.
type variables struct {
	properties map[string]string
	arguments  []string // the keys of those that were given one by one, and so must be used
	env        map[string]string
	secrets    []string

	used map[string]string // is stored, for the containers to make the same substitutions
}

func newVariables(s Submission) (*variables, error) {
	v := &variables{properties: map[string]string{}, env: s.Env, secrets: s.Secrets, used: map[string]string{}}
	given := map[string]string{}
	for args := s.Args; len(args) > 0; args = args[1:] {
		key, value, paired := strings.Cut(args[0], "=")
		key, isFlag := strings.CutPrefix(key, "--")
		switch {
		case args[0] == "--env-props": // ECO asks for this before it reads the environment
			continue
		case !paired && isFlag && len(args) > 1:
			value, args = args[1], args[1:]
		case !paired || key == "":
			return nil, fmt.Errorf("%s cannot take the argument %q; write KEY=VALUE, --KEY VALUE or --props FILE", s.Path, args[0])
		}
		if !isFlag || key != "props" {
			given[key] = value
		} else if err := v.readProperties(value); err != nil {
			return nil, err
		}
	}
	maps.Copy(v.properties, s.Properties)
	maps.Copy(v.properties, given)
	v.arguments = sortedKeys(given)
	return v, nil
}

// readProperties reads a file in Java's format.
func (v *variables) readProperties(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("--props: %w", err)
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	loaded, err := loader.LoadBytes(yamlfile.ToUTF8(data))
	if err != nil {
		return fmt.Errorf("%s: %w; write one KEY=VALUE on each line", path, err)
	}
	maps.Copy(v.properties, loaded.Map())
	return nil
}

func (v *variables) lookUp(key string) (string, error) {
	name, isEnv := strings.CutPrefix(key, envPrefix)
	value, found := v.properties[key]
	if isEnv {
		if value, found = v.env[name]; !found {
			value, found = os.LookupEnv(name)
		}
	}
	switch {
	case isEnv && slices.Contains(v.secrets, name):
		return "", fmt.Errorf("%s is a secret, and what is substituted is stored; name it in passwordEnv, "+
			"or have the component read it from its environment", name)
	case found:
		v.used[key] = value
		return value, nil
	case isEnv:
		return "", undefined{fmt.Errorf("the environment variable %s is not set; set it, or write ${%s:-default}", name, key)}
	}
	return "", undefined{fmt.Errorf("${%s} has no value; submit with -- %[1]s=VALUE, or write ${%[1]s:-default}", key)}
}

// substitute fills in a file. It refuses an argument that nothing refers to, as a misspelled one would go unnoticed
// where there is a default.
func (v *variables) substitute(f *yamlfile.File, name string) error {
	referred := map[string]bool{}
	f.Substitute(lookUp(func(key string) (string, error) {
		referred[key] = true
		return v.lookUp(key)
	}).expand)
	var errs []error
	for _, key := range v.arguments {
		if !referred[key] {
			errs = append(errs, fmt.Errorf("%s has no ${%s}%s", name, key, yamlfile.Suggest(key, sortedKeys(referred))))
		}
	}
	return errors.Join(errs...)
}

// replay repeats the substitutions of a submission.
func replay(used map[string]string) lookUp {
	return func(key string) (string, error) {
		if value, ok := used[key]; ok {
			return value, nil
		}
		return "", undefined{fmt.Errorf("${%s} had no value at submission", key)}
	}
}
