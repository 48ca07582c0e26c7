name: t
config: {a: "${ENV-NO_SUCH_VARIABLE}"} # NO_SUCH_VARIABLE is not set
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
