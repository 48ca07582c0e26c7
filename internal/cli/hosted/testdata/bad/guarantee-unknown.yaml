name: t
guarantee: exactly-once # unknown guarantee "exactly-once"
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
