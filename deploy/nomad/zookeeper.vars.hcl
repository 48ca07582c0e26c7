# An example for zookeeper.nomad.hcl. A member's place in the list is its id, so never reorder it.
members = [
  { node = "n1", host = "10.0.0.1" },
  { node = "n2", host = "10.0.0.2" },
  { node = "n3", host = "10.0.0.3" },
]
