name: t
spouts:
  - {id: in, connector: file, parameters: {path: in, splitSize: 10}} # 1KiB or more
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
