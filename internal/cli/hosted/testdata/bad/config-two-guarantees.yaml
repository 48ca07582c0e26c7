name: t
guarantee: at-most-once
config: {topology.reliability.mode: ATLEAST_ONCE} # keep one of the two
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
