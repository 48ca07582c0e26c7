package launch

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/egret-stream/egret/internal/cluster"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/secret"
	"github.com/egret-stream/egret/internal/trust"
)

// These variables come from the scheduler's store of secrets, as the user's own do.
const (
	envKey               = "EGRET_KEY"
	envCredentials       = "EGRET_CREDENTIALS"
	envMasterCredentials = "EGRET_MASTER_CREDENTIALS"
)

// Secrets are what a topology's containers know, and those who can read its job do not.
type Secrets struct {
	Key         trust.Key
	Credentials cluster.Credentials
	User        map[string]string // by the name of their variable
}

// CheckSecretName refuses what cannot be a variable of the user's.
func CheckSecretName(name string) error {
	switch {
	case strings.Contains(name, "="):
		return fmt.Errorf("give only the name, %s, and its value in the environment, where other users cannot see it", strings.Split(name, "=")[0])
	case !regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`).MatchString(name):
		return fmt.Errorf("%q is not the name of an environment variable; use letters, digits and _", name)
	case strings.HasPrefix(name, "EGRET_"), strings.HasPrefix(name, "NOMAD_"):
		return fmt.Errorf("%s starts like the variables that Egret and Nomad set; choose another name", name)
	}
	return nil
}

// Env gives the variables of every container, and the further ones of each container that is a master.
func (s Secrets) Env(master cluster.Credentials) (all map[string]string, private map[string]map[string]string) {
	all = map[string]string{envKey: s.Key.Reveal(), envCredentials: string(record.Encode(&s.Credentials))}
	maps.Copy(all, s.User)
	own := map[string]string{envMasterCredentials: string(record.Encode(&master))}
	return all, map[string]map[string]string{Master: own, OtherMaster(Master): own}
}

// TakeSecrets reverses Env in a container. It leaves only the user's in the environment, for child processes.
func (j Job) TakeSecrets() (s Secrets, err error) {
	if s.Key, err = trust.Parse(os.Getenv(envKey)); err != nil {
		return s, fmt.Errorf("%s: %w", envKey, err)
	}
	variable := envCredentials
	if os.Getenv(envMasterCredentials) != "" {
		variable = envMasterCredentials
	}
	credentials, err := record.Decode[cluster.Credentials](variable, []byte(os.Getenv(variable)))
	if err != nil {
		return s, err
	}
	s.Credentials, s.User = *credentials, map[string]string{}
	for _, name := range j.Secrets {
		s.User[name] = os.Getenv(name)
	}
	for _, name := range []string{envKey, envCredentials, envMasterCredentials} {
		_ = os.Unsetenv(name) // it fails only for a malformed name
	}
	return s, nil
}

// Filter gives a filter for all of the secrets.
func (s Secrets) Filter() secret.Filter {
	return secret.NewFilter(slices.Concat([]string{s.Key.Reveal()}, s.Credentials.Values(), slices.Collect(maps.Values(s.User)))...)
}
