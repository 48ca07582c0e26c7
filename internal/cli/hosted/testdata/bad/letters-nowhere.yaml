name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, className: a.B, onError: {deadLetter: true}} # add deadLetters
streams:
  - {from: in, to: out}
