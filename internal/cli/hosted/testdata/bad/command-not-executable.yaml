name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, command: [./command-empty.yaml]} # chmod +x
streams:
  - {from: in, to: out}
