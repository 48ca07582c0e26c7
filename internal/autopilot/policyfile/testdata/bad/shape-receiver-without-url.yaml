notify:
  - on: [crash_loop]
