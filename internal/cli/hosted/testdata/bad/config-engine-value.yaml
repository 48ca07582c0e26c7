name: t
config: {egret.checkpoint_interval: 5} # such as 5s
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
