# For a topology's master, whose token is EGRET_NOMAD_MASTER_TOKEN. Workers have no token.
# Nomad cannot narrow these rights to one job, so give Egret a namespace of its own.

namespace "default" {
  capabilities = [
    "read-job",        # to see its containers
    "submit-job",      # to add and remove them
    "alloc-lifecycle", # to restart one
  ]
}

# To find room, and to notice a drain.
node { policy = "read" }
