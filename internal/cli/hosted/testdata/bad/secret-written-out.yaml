name: t
config: {a: "db://me:open-sesame@host"} # holds the secret SECRET
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
