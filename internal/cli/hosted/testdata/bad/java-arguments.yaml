name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, className: a.B, constructorArgs: [5]} # under parameters
streams:
  - {from: in, to: out}
