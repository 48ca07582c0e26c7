name: t
confg: {} # did you mean "config"?
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
