name: t
config: {a: "${ENV-SECRET}"} # SECRET is a secret
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
