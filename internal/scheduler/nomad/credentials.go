package nomad

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hashicorp/nomad/api"
)

// EnvMasterToken names the variable that holds the token for the masters of the topologies that are submitted.
const EnvMasterToken = "EGRET_NOMAD_MASTER_TOKEN"

// Credentials let a client into Nomad. They hold contents and not paths, so they work on any machine.
type Credentials struct {
	Token       string `json:"token,omitempty"`
	HTTPAuth    string `json:"httpAuth,omitempty"`    // user:password, for a proxy in front of Nomad
	CA          string `json:"ca,omitempty"`          // PEM, trusted instead of the system's authorities
	Certificate string `json:"certificate,omitempty"` // PEM
	Key         string `json:"key,omitempty"`         // PEM
	ServerName  string `json:"serverName,omitempty"`
	SkipVerify  bool   `json:"skipVerify,omitempty"`

	// What ForMaster puts in place of the above.
	MasterToken       string `json:"-"`
	MasterCertificate string `json:"-"`
	MasterKey         string `json:"-"`
}

// CredentialsFromEnv reads the variables that Nomad's own command does, and those for the master.
func CredentialsFromEnv() (Credentials, error) {
	var errs []error
	keep := func(value string, err error) string {
		errs = append(errs, err)
		return value
	}
	c := Credentials{
		Token:             variable("NOMAD_TOKEN"),
		HTTPAuth:          variable("NOMAD_HTTP_AUTH"),
		CA:                keep(authorities()),
		Certificate:       keep(pemFile("NOMAD_CLIENT_CERT")),
		Key:               keep(pemFile("NOMAD_CLIENT_KEY")),
		ServerName:        variable("NOMAD_TLS_SERVER_NAME"),
		MasterToken:       variable(EnvMasterToken),
		MasterCertificate: keep(pemFile("EGRET_NOMAD_MASTER_CERT")),
		MasterKey:         keep(pemFile("EGRET_NOMAD_MASTER_KEY")),
	}
	c.SkipVerify, _ = strconv.ParseBool(variable("NOMAD_SKIP_VERIFY")) // as for Nomad, anything else is false
	if err := errors.Join(errs...); err != nil {
		return Credentials{}, err
	}
	switch {
	case (c.Certificate == "") != (c.Key == ""):
		return Credentials{}, errors.New("set both NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY, or neither")
	case (c.MasterCertificate == "") != (c.MasterKey == ""):
		return Credentials{}, errors.New("set both EGRET_NOMAD_MASTER_CERT and EGRET_NOMAD_MASTER_KEY, or neither")
	case c.Token != "" && c.Token == c.MasterToken:
		return Credentials{}, fmt.Errorf("%s is the same as NOMAD_TOKEN, and would be stored in the cluster; %s",
			EnvMasterToken, makeMasterToken)
	}
	return c, nil
}

const makeMasterToken = "set " + EnvMasterToken + " to a token with the policy deploy/nomad/acl/master.hcl"

// ForMaster gives the credentials of a topology's master, which never include the submitter's own token.
func (c Credentials) ForMaster() Credentials {
	return Credentials{
		Token: c.MasterToken, HTTPAuth: c.HTTPAuth, CA: c.CA, ServerName: c.ServerName, SkipVerify: c.SkipVerify,
		Certificate: cmp.Or(c.MasterCertificate, c.Certificate), Key: cmp.Or(c.MasterKey, c.Key),
	}
}

// Values lists the strings that must appear in no output. Some may be empty.
func (c Credentials) Values() []string {
	_, password, _ := strings.Cut(c.HTTPAuth, ":")
	return []string{c.Token, password, c.Key, c.MasterToken, c.MasterKey}
}

// Format keeps the credentials out of logs and errors.
func (Credentials) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "(credentials)") }

// apply replaces whatever credentials the settings have.
func (c Credentials) apply(settings *api.Config) {
	settings.SecretID, settings.HttpAuth = c.Token, nil
	if c.HTTPAuth != "" {
		user, password, _ := strings.Cut(c.HTTPAuth, ":")
		settings.HttpAuth = &api.HttpBasicAuth{Username: user, Password: password}
	}
	settings.TLSConfig = &api.TLSConfig{
		CACertPEM: []byte(c.CA), ClientCertPEM: []byte(c.Certificate), ClientKeyPEM: []byte(c.Key),
		TLSServerName: c.ServerName, Insecure: c.SkipVerify,
	}
}

// authorities reads NOMAD_CACERT, or failing that every file in NOMAD_CAPATH.
func authorities() (string, error) {
	folder := variable("NOMAD_CAPATH")
	if folder == "" || variable("NOMAD_CACERT") != "" {
		return pemFile("NOMAD_CACERT")
	}
	entries, err := os.ReadDir(folder)
	var all strings.Builder
	for _, entry := range entries {
		if pem, err := readPEM(filepath.Join(folder, entry.Name())); err == nil && !strings.Contains(pem, "PRIVATE KEY") {
			all.WriteString(pem + "\n")
		}
	}
	if all.Len() == 0 {
		return "", fmt.Errorf("NOMAD_CAPATH must name a folder of PEM files: %w", cmp.Or(err, errors.New(folder+" has none")))
	}
	return all.String(), nil
}

func pemFile(name string) (string, error) {
	path := variable(name)
	if path == "" {
		return "", nil
	}
	if strings.Contains(path, "-----BEGIN") { // an error about such a path would print the key
		return "", fmt.Errorf("%s holds PEM text; write that to a file, and give the file's path", name)
	}
	pem, err := readPEM(path)
	if err != nil {
		return "", fmt.Errorf("%s must name a PEM file: %w", name, err)
	}
	return pem, nil
}

func readPEM(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err == nil && !strings.Contains(string(data), "-----BEGIN") {
		err = fmt.Errorf("%s has no -----BEGIN line", path)
	}
	return string(data), err
}

// variable forgives the line end that a CI system's secret often has.
func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }
