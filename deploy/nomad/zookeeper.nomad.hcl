# A ZooKeeper ensemble that speaks only TLS, and wants a certificate and a login of every client. Each member stays on
# its node, where its data is. The nodes need Java, and ZooKeeper 3.7 or later.
#
#   nomad var put nomad/jobs/egret-zookeeper ca=@ca.pem cert=@cert.pem key=@key.pem
#   nomad job run -var-file zookeeper.vars.hcl zookeeper.nomad.hcl
#
# The certificate is for both servers and clients, and names every member's host. The key is in PKCS #8.

variable "members" {
  description = "Three or five: the name of a Nomad node, and its address."
  type        = list(object({ node = string, host = string }))
}

variable "ports" {
  type    = object({ client = number, quorum = number, election = number })
  default = { client = 2281, quorum = 2888, election = 3888 }
}

variable "data_dir" {
  description = "On each node. It outlives the job."
  default     = "/var/lib/egret-zookeeper"
}

variable "classpath" {
  description = "By default, Apache's release in /opt/zookeeper, or else Debian's package."
  type        = list(string)
  default = [
    "/opt/zookeeper/lib/*",
    "/usr/share/java/zookeeper.jar",
    "/usr/share/java/slf4j-simple.jar",
    "/usr/share/java/netty-codec.jar",
    "/usr/share/java/netty-resolver.jar",
    "/usr/share/java/netty-transport-native-unix-common.jar",
  ]
}

job "egret-zookeeper" {
  priority = 80 # above the topologies, which depend on it

  # One member at a time, so that the others keep their quorum.
  update {
    max_parallel     = 1
    min_healthy_time = "30s"
  }

  group "zookeeper" {
    count = length(var.members)

    constraint {
      attribute = "${node.unique.name}"
      operator  = "set_contains_any"
      value     = join(",", [for m in var.members : m.node])
    }

    constraint {
      operator = "distinct_hosts"
      value    = "true"
    }

    network {
      port "client" { static = var.ports.client }
      port "quorum" { static = var.ports.quorum }
      port "election" { static = var.ports.election }
    }

    restart {
      mode     = "delay"
      attempts = 5
      interval = "1m"
      delay    = "5s"
    }

    service {
      name     = "egret-zookeeper"
      provider = "nomad"
      port     = "client"

      check {
        type     = "tcp"
        interval = "10s"
        timeout  = "5s"
      }
    }

    task "zookeeper" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["local/start.sh"]
      }

      env {
        CLASSPATH = join(":", var.classpath)
        DATA_DIR  = var.data_dir
      }

      template {
        destination = "local/member.env"
        env         = true
        data        = <<-EOT
          %{for i, m in var.members}
          {{ if eq (env "node.unique.name") ${jsonencode(m.node)} }}
          MEMBER_ID=${i + 1}
          MEMBER_HOST=${m.host}
          {{ end }}
          %{endfor}
        EOT
      }

      template {
        destination = "local/start.sh"
        data        = <<-EOT
          set -eu
          umask 077
          data=$DATA_DIR/$MEMBER_ID
          mkdir -p "$data"
          echo "$MEMBER_ID" >"$data/myid"
          printf 'dataDir=%s\nsecureClientPortAddress=%s\n' "$data" "$MEMBER_HOST" | cat local/shared.cfg - >local/zoo.cfg
          exec java -Xmx512m -XX:+ExitOnOutOfMemoryError org.apache.zookeeper.server.quorum.QuorumPeerMain local/zoo.cfg
        EOT
      }

      # Sessions may last from 1 s to 10 minutes, and Egret asks for 4 s.
      template {
        destination = "local/shared.cfg"
        data        = <<-EOT
          %{for i, m in var.members}
          server.${i + 1}=${m.host}:${var.ports.quorum}:${var.ports.election}
          %{endfor}
          tickTime=500
          initLimit=60
          syncLimit=10
          maxSessionTimeout=600000
          maxClientCnxns=0
          autopurge.purgeInterval=1
          admin.enableServer=false

          secureClientPort=${var.ports.client}
          serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory
          ssl.keyStore.location=secrets/identity.pem
          ssl.trustStore.location=secrets/ca.pem
          sslQuorum=true
          ssl.quorum.keyStore.location=secrets/identity.pem
          ssl.quorum.trustStore.location=secrets/ca.pem
          enforce.auth.enabled=true
          enforce.auth.schemes=digest
        EOT
      }

      # With a new certificate the members restart, each at a time of its own within the splay.
      template {
        destination = "secrets/identity.pem"
        perms       = "600"
        splay       = "10m"
        data        = <<-EOT
          {{ with nomadVar "nomad/jobs/egret-zookeeper" }}{{ .key }}
          {{ .cert }}{{ end }}
        EOT
      }

      template {
        destination = "secrets/ca.pem"
        splay       = "10m"
        data        = "{{ with nomadVar \"nomad/jobs/egret-zookeeper\" }}{{ .ca }}{{ end }}"
      }

      resources {
        cpu    = 500
        memory = 1024
      }
    }
  }
}
