name: t
config: {topology.message.timeout.secs: 30s} # without a unit
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
