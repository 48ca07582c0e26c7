name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
  - {id: out, connector: discard} # two components have the id "out"
streams:
  - {from: in, to: out}
