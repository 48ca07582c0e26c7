name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, shell: [node], tick: 0} # a millisecond or more
streams:
  - {from: in, to: out}
