schedule:
  - cron: "0 8 * * 7"
    for: 1h
    mode: off
