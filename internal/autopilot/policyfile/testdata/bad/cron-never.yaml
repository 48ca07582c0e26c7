schedule:
  - cron: "0 0 30 2 *"
    for: 1h
    mode: off
