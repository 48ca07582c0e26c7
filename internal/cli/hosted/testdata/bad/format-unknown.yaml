name: t
spouts:
  - {id: in, connector: file, parameters: {path: in, format: json}} # did you mean "jsonl"?
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
