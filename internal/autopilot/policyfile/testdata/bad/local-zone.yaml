schedule:
  - cron: "0 8 * * *"
    zone: Local
    for: 1h
    mode: off
