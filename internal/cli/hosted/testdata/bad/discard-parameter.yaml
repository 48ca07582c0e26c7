name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard, parameters: {path: x}} # unknown key "path"
streams:
  - {from: in, to: out}
