schedule:
  - cron: "0 0 8 * * *"
    for: 1h
    mode: off
