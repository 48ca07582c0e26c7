name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
  - {connector: discard} # has no id
streams:
  - {from: in, to: out}
