name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard, resources: {memory: 256}} # such as 64MiB
streams:
  - {from: in, to: out}
