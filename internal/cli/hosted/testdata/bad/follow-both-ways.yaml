name: t
spouts:
  - {id: in, connector: file, parameters: {path: in, followWhole: true, follow: true}} # for files that grow
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
