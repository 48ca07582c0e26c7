name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
  - {id: a/b, className: a.B} # "a/b" is not allowed
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
