package cluster

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/egret-stream/egret/internal/scheduler/nomad"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/storage"
)

// Credentials let a client into a cluster's services. They survive JSON, and print as a placeholder.
type Credentials struct {
	State   statemgr.Credentials `json:"state,omitzero"`
	Storage storage.Credentials  `json:"storage,omitzero"`
	Nomad   nomad.Credentials    `json:"nomad,omitzero"`
}

// loadCredentials takes from the environment only what this cluster's services can use. It also fixes where the
// storage is, which a container's environment would not say.
func (c *Config) loadCredentials() error {
	address, err := storage.AddressFromEnv(c.Storage)
	if err != nil {
		return err
	}
	c.Storage = address
	var stateErr, storageErr, nomadErr error
	c.Credentials.State, stateErr = statemgr.CredentialsFromEnv(c.State)
	c.Credentials.Storage, storageErr = storage.CredentialsFromEnv(c.Storage)
	if c.Scheduler == SchedulerNomad {
		c.Credentials.Nomad, nomadErr = nomad.CredentialsFromEnv()
	}
	return errors.Join(stateErr, storageErr, nomadErr)
}

// ForContainers gives the credentials of every container, and those of the master, which include them.
func (c Config) ForContainers() (all, master Credentials) {
	all = Credentials{State: c.Credentials.State}
	all.Storage, _ = c.Credentials.Storage.ForContainers(c.Storage) // see CheckForContainers
	all.Storage.CA = withoutSystemAuthorities(all.Storage.CA)
	master = all
	master.Nomad = c.Credentials.Nomad.ForMaster()
	return all, master
}

// CheckForContainers refuses credentials that would expire under a running topology, or are too large to reach it.
func (c Config) CheckForContainers() error {
	if _, err := c.Credentials.Storage.ForContainers(c.Storage); err != nil {
		return fmt.Errorf("cluster %s: %w", c.Name, err)
	}
	_, master := c.ForContainers()
	return errors.Join(checkBundle("AWS_CA_BUNDLE", master.Storage.CA), checkBundle("NOMAD_CACERT", master.Nomad.CA))
}

// OpenStorage opens another storage than the cluster's, such as one that holds a savepoint. An S3 address without
// options is on the cluster's S3 server, if it has one, and otherwise where the environment says.
func (c Config) OpenStorage(address string) (storage.Storage, error) {
	if strings.HasPrefix(address, "s3://") && strings.HasPrefix(c.Storage, "s3://") && !strings.Contains(address, "?") {
		_, options, _ := strings.Cut(c.Storage, "?")
		return storage.Open(address+"?"+options, c.Credentials.Storage)
	}
	other := Config{Storage: address}
	if err := other.loadCredentials(); err != nil {
		return nil, err
	}
	return storage.Open(other.Storage, other.Credentials.Storage)
}

// Values lists the strings that must appear in no output. Names and certificates are not among them.
func (c Credentials) Values() []string {
	values := []string{c.State.Password, c.State.Key, c.Storage.SecretKey, c.Storage.SessionToken}
	values = append(values, c.Nomad.Values()...)
	return slices.DeleteFunc(values, func(v string) bool { return v == "" })
}

// Format keeps the credentials out of logs and errors.
func (Credentials) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "(credentials)") }
