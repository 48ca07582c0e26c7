name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, className: a.B, env: {A-B: c}} # cannot name an environment variable
streams:
  - {from: in, to: out}
