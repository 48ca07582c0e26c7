name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, className: a.B}
  - {id: back, className: a.B}
streams:
  - {from: in, to: out}
  - {from: out, to: back}
  - {from: back, to: out} # closes a cycle
