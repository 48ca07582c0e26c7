package devcluster

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/nomad/api"
)

// An agent is a Nomad server or client. Its ports are HTTP, RPC and gossip, and then those of a client's tasks.
type agent struct {
	name    string
	data    string
	config  string
	log     string
	ports   *portBlock
	api     *api.Client
	process *process
}

func (a *agent) httpAddress() string { return a.api.Address() }
func (a *agent) rpcAddress() string  { return loopback(a.ports.first + 1) }

// newAgent reserves ports for an agent. Its data goes below data, and its configuration and log beside that.
func newAgent(data, name string, certificates CertificateFiles) (*agent, error) {
	ports, err := reservePorts()
	if err != nil {
		return nil, err
	}
	a := &agent{
		name:   name,
		data:   filepath.Join(data, name),
		config: data + "-" + name + ".hcl",
		log:    data + "-" + name + ".log",
		ports:  ports,
	}
	config := &api.Config{Address: "http://" + loopback(ports.first)}
	if certificates.CA != "" {
		config.Address = "https://" + loopback(ports.first)
		config.TLSConfig = &api.TLSConfig{CACert: certificates.CA, ClientCert: certificates.Cert, ClientKey: certificates.Key}
	}
	if a.api, err = api.NewClient(config); err != nil {
		ports.release()
		return nil, err
	}
	return a, nil
}

// configure writes the settings that all agents share, followed by those of the agent's role.
func (a *agent) configure(role string) error {
	return os.WriteFile(a.config, fmt.Appendf(nil, `name = %q
data_dir = %q
bind_addr = "127.0.0.1"
disable_update_check = true
ports { http = %d, rpc = %d, serf = %d }
advertise { http = "127.0.0.1", rpc = "127.0.0.1", serf = "127.0.0.1" }
limits { http_max_conns_per_client = 0, rpc_max_conns_per_client = 0 } # all callers share one address
consul {
  address = "unix:///dev/null/none" # cannot exist, so a Consul on this machine is left alone
  auto_advertise = false
  server_auto_join = false
  client_auto_join = false
}
%s`, a.name, a.data, a.ports.first, a.ports.first+1, a.ports.first+2, role), 0o644)
}

// serverRole asks for frequent heartbeats, which make clients find a restarted server soon.
func serverRole(options NomadOptions) string {
	return fmt.Sprintf(`server {
  enabled = true
  bootstrap_expect = 1
  min_heartbeat_ttl = "2s"
  heartbeat_grace = %q
}
`, options.HeartbeatGrace)
}

// clientRole turns off the probes for cloud metadata. The disk limits keep a client on a nearly full disk from
// collecting a dead allocation's logs at once.
func (a *agent) clientRole(server *agent, options NomadOptions) string {
	drivers := "raw_exec"
	if options.Exec {
		drivers += ",exec"
	}
	return fmt.Sprintf(`client {
  enabled = true
  servers = [%q]
  network_interface = %q
  cpu_total_compute = %d
  memory_total_mb = %d
  min_dynamic_port = %d
  max_dynamic_port = %d
  gc_disk_usage_threshold = 100
  gc_inode_usage_threshold = 100
  artifact { set_environment_variables = "AWS_EC2_METADATA_DISABLED" }
  options {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist" = %q
  }
  %s
}
plugin "raw_exec" { config { enabled = true } }
`, server.rpcAddress(), loopbackInterface, options.CPUMHz, options.MemoryMB, a.ports.first+3, a.ports.last,
		drivers, options.ClientSettings[a.name])
}

func (a *agent) start(program string) error {
	if a.process.running() {
		return nil
	}
	p, err := startProcess("Nomad agent "+a.name, a.log, program, "agent", "-config", a.config)
	if err == nil {
		a.process = p
	}
	return err
}

func (a *agent) close() {
	a.process.kill()
	a.api.Close()
	a.ports.release()
}
