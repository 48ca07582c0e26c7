name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, command: [node bolt.js]} # put commas between
streams:
  - {from: in, to: out}
