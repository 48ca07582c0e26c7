package cluster

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/storage"
)

// Credentials let a client into a cluster's services. They survive JSON, and print as a placeholder.
type Credentials struct {
	State   statemgr.Credentials `json:"state,omitzero"`
	Storage storage.Credentials  `json:"storage,omitzero"`
}

// loadCredentials takes from the environment only what this cluster's services can use.
func (c *Config) loadCredentials() error {
	var stateErr, storageErr error
	c.Credentials.State, stateErr = statemgr.CredentialsFromEnv(c.State)
	c.Credentials.Storage, storageErr = storage.CredentialsFromEnv(c.Storage)
	return errors.Join(stateErr, storageErr)
}

// ForContainers gives the credentials of every container, and those of the master, which include them.
func (c Config) ForContainers() (all, master Credentials) {
	all = Credentials{State: c.Credentials.State, Storage: c.Credentials.Storage}
	return all, all
}

// Values lists the strings that must appear in no output. Names and certificates are not among them.
func (c Credentials) Values() []string {
	values := []string{c.State.Password, c.State.Key, c.Storage.SecretKey, c.Storage.SessionToken}
	return slices.DeleteFunc(values, func(v string) bool { return v == "" })
}

// Format keeps the credentials out of logs and errors.
func (Credentials) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "(credentials)") }
