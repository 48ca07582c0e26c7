name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, className: a.B, outputs: [word]} # takes no outputs
streams:
  - {from: in, to: out}
