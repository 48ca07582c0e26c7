name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, parallelism: 2} # nothing says what out is
streams:
  - {from: in, to: out}
