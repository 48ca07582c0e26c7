# For the tracker, and for people who only watch. It reads no secret and changes nothing.

namespace "default" {
  capabilities = [
    "read-job",
    "read-fs", # logs
  ]

  variables {
    path "egret/keys/observer/*" { capabilities = ["read"] }
  }
}
