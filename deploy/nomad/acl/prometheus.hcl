# For Prometheus, which finds containers as instances of the service egret-metrics.

namespace "default" {
  capabilities = ["read-job"]
}
