name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, className: Count} # write MODULE.CLASS
streams:
  - {from: in, to: out}
