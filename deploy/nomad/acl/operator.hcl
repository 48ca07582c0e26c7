# For people and pipelines that submit, change and kill topologies.

namespace "default" {
  capabilities = [
    "read-job",
    "submit-job",
    "alloc-lifecycle", # egret restart
    "read-fs",         # egret logs
  ]

  variables {
    # The containers' secrets.
    path "nomad/jobs/egret~*" { capabilities = ["list", "read", "write", "destroy"] }

    # The keys to the topologies' masters.
    path "egret/keys/*" { capabilities = ["list", "read", "write", "destroy"] }
  }
}

node { policy = "read" }
