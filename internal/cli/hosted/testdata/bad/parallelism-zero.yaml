name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard, parallelism: 0} # choose from 1 to 4096
streams:
  - {from: in, to: out}
