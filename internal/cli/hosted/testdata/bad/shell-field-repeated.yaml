name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, shell: [node], outputs: {words: [a, a]}} # the field "a" twice
streams:
  - {from: in, to: out}
