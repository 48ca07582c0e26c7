notify:
  - webhook: ftp://user:secret@127.0.0.1/
