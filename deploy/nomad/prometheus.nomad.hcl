# A Prometheus that scrapes every topology in its namespace, and evaluates Egret's alerts. Run it from this folder:
#
#   nomad job run -namespace streams -var 'alertmanagers=["10.0.0.9:9093"]' prometheus.nomad.hcl
#
# It has no login, so keep its port to your own network.

variable "program" {
  description = "Prometheus on the nodes."
  default     = "prometheus"
}

variable "port" {
  description = "Its port; 0 lets Nomad choose. Either way it is the service egret-prometheus."
  default     = 9090
}

variable "interval" {
  description = "Between scrapes, and between evaluations of the alerts."
  default     = "15s"
}

variable "retention" {
  default = "35d"
}

variable "alertmanagers" {
  description = "Each as host:port."
  type        = list(string)
  default     = []
}

job "egret-prometheus" {
  group "prometheus" {
    network {
      port "http" { static = var.port }
    }

    # The history follows the job through updates and drains, but is lost with its node.
    ephemeral_disk {
      size    = 5000
      sticky  = true
      migrate = true
    }

    service {
      name     = "egret-prometheus"
      provider = "nomad"
      port     = "http"

      check {
        type     = "http"
        path     = "/-/ready"
        interval = "10s"
        timeout  = "5s"
      }
    }

    task "prometheus" {
      driver       = "raw_exec"
      kill_timeout = "30s"

      config {
        command = var.program
        args = [
          "--config.file=${NOMAD_TASK_DIR}/prometheus.yml",
          "--web.listen-address=${NOMAD_ADDR_http}",
          "--storage.tsdb.path=${NOMAD_ALLOC_DIR}/data",
          "--storage.tsdb.retention.time=${var.retention}",
          "--storage.tsdb.retention.size=4GB",
        ]
      }

      template {
        destination = "local/prometheus.yml"
        data        = <<-EOT
          global: {scrape_interval: ${var.interval}, evaluation_interval: ${var.interval}}
          rule_files: [alerts.yml]
          alerting: {alertmanagers: [{static_configs: [{targets: ${jsonencode(var.alertmanagers)}}]}]}
          ${file("prometheus/scrape.yml")}
        EOT
      }

      template {
        destination = "local/alerts.yml"
        data        = file("prometheus/alerts.yml")

        # The braces in it are Prometheus's.
        left_delimiter  = "[%"
        right_delimiter = "%]"
      }

      # Nomad keeps this list, and Prometheus watches it. Unlike nomad_sd_configs, that needs no token or certificate,
      # and works with Debian's build, which lacks them.
      template {
        destination = "local/containers.yml"
        change_mode = "noop"
        data        = <<-EOT
          [
          {{- range nomadService "egret-metrics" }}
            {{- $host := .Address }}{{ if .Address | contains ":" }}{{ $host = printf "[%s]" .Address }}{{ end }}
            {
              "targets": ["{{ $host }}:{{ .Port }}"],
              "labels": {"__meta_nomad_service": "egret-metrics", "__meta_nomad_tags": {{ .Tags | join "," | printf ",%s," | toJSON }}}
            },
          {{- end }}
          ]
        EOT

        wait {
          min = "1s"
          max = "5s"
        }
      }

      resources {
        cpu    = 500
        memory = 1024
      }
    }
  }
}
