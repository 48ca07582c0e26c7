name: t
config: {egret.checkpoint_intervall: 1s} # did you mean "egret.checkpoint_interval"?
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
