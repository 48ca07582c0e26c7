name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, command: []} # list a program
streams:
  - {from: in, to: out}
