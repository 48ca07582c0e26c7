package devcluster

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/deploy/nomad/acl"
)

// Management is the key in [Nomad.Tokens] of the bootstrap token.
const Management = "management"

// security gives the settings with which an agent wants a token, and a certificate of everyone who connects.
func security(files CertificateFiles) string {
	if files.CA == "" {
		return ""
	}
	return fmt.Sprintf(`acl { enabled = true }
tls {
  http = true
  rpc = true
  ca_file = %q
  cert_file = %q
  key_file = %q
  verify_server_hostname = true
  verify_https_client = true
}
`, files.CA, files.Cert, files.Key)
}

// bootstrap gets the management token, if the cluster is to have one and does not yet.
func (n *Nomad) bootstrap(ctx context.Context) error {
	if n.TLS.CA == "" || n.Tokens != nil {
		return nil
	}
	token, _, err := n.server.api.ACLTokens().Bootstrap(write(ctx))
	if err != nil {
		return err
	}
	n.Tokens = map[string]string{Management: token.SecretID}
	for _, a := range append([]*agent{n.server}, n.clients...) {
		a.api.SetSecretID(token.SecretID)
	}
	return nil
}

// applyPolicies makes a token for each of the policies that users are given.
func (n *Nomad) applyPolicies(ctx context.Context) error {
	files, err := fs.Glob(acl.Files(), "*.hcl")
	if err != nil {
		return err
	}
	for _, file := range files {
		rules, err := fs.ReadFile(acl.Files(), file)
		if err != nil {
			return err
		}
		name := strings.TrimSuffix(file, ".hcl")
		if n.Tokens[name], err = n.NewToken(ctx, name, string(rules)); err != nil {
			return err
		}
	}
	return nil
}

// NewToken applies a policy under a name, and gives the secret of a token that has it.
func (n *Nomad) NewToken(ctx context.Context, name, rules string) (string, error) {
	if _, err := n.API().ACLPolicies().Upsert(&api.ACLPolicy{Name: name, Rules: rules}, write(ctx)); err != nil {
		return "", fmt.Errorf("apply the policy %s: %w", name, err)
	}
	request := &api.ACLToken{Name: name, Type: "client", Policies: []string{name}}
	token, _, err := n.API().ACLTokens().Create(request, write(ctx))
	if err != nil {
		return "", fmt.Errorf("make a token for the policy %s: %w", name, err)
	}
	return token.SecretID, nil
}

// Env gives the variables, as NAME=value, with which egret gets in as an operator. Only a secure cluster needs any.
func (n *Nomad) Env() []string {
	if n.TLS.CA == "" {
		return nil
	}
	return []string{
		"NOMAD_CACERT=" + n.TLS.CA, "NOMAD_CLIENT_CERT=" + n.TLS.Cert, "NOMAD_CLIENT_KEY=" + n.TLS.Key,
		"NOMAD_TOKEN=" + n.Tokens["operator"], "EGRET_NOMAD_MASTER_TOKEN=" + n.Tokens["master"],
	}
}
