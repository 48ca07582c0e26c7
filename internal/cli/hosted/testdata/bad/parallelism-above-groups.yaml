name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard, parallelism: 9, keyGroups: 8} # raise keyGroups
streams:
  - {from: in, to: out}
