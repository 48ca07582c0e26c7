name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard, keyGroups: 40000} # choose from 1 to 32768
streams:
  - {from: in, to: out}
