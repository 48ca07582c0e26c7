# Runs the tracker, with the web UI, for the clusters whose files you name:
#
#   nomad var put nomad/jobs/egret-tracker EGRET_TRACKER_TOKEN=$(openssl rand -hex 16) NOMAD_TOKEN=...
#   nomad job run -var "cluster_files=[\"$HOME/.egret/clusters/prod.yaml\"]" tracker.nomad.hcl
#
# Each item of that variable becomes an environment variable of the tracker. See docs/tracker.md.

variable "cluster_files" {
  description = "Cluster files on this machine. Each is named after its cluster, as NAME.yaml."
  type        = list(string)

  validation {
    condition     = length(var.cluster_files) > 0
    error_message = "Name at least one cluster file."
  }
}

variable "egret" {
  description = "Where the egret command is on the nodes."
  type        = string
  default     = "/usr/local/bin/egret"
}

variable "port" {
  description = "The port to listen on; 0 lets Nomad choose."
  type        = number
  default     = 8888
}

locals {
  clusters = { for path in var.cluster_files : regex_replace(basename(path), "\\.ya?ml$", "") => file(path) }
}

job "egret-tracker" {
  group "tracker" {
    network {
      port "http" {
        static = var.port
      }
    }

    service {
      name     = "egret-tracker"
      provider = "nomad"
      port     = "http"

      check {
        type     = "http"
        path     = "/health" # the one route that needs no token
        interval = "5s"
        timeout  = "2s"
      }
    }

    task "tracker" {
      driver = "raw_exec" # so that it sees a storage that is a shared folder

      config {
        command = var.egret
        args    = concat(["ui", "--host", "$${NOMAD_IP_http}", "--port", "$${NOMAD_PORT_http}"], keys(local.clusters))
      }

      env {
        EGRET_HOME = "${NOMAD_SECRETS_DIR}/egret" # it keeps the topologies' keys there
        GOMEMLIMIT = "900MiB"
      }

      dynamic "template" {
        for_each = local.clusters

        content {
          destination = "secrets/egret/clusters/${template.key}.yaml"
          data        = template.value
        }
      }

      # Until the variable exists, the task waits for it.
      template {
        destination = "secrets/env"
        env         = true
        data        = <<-EOT
          {{ with nomadVar "nomad/jobs/egret-tracker" }}{{ range .Tuples -}}
          {{ .K }}={{ .V | toJSON }}
          {{ end }}{{ end }}
        EOT
      }

      resources {
        cpu    = 500
        memory = 1024
      }
    }
  }
}
