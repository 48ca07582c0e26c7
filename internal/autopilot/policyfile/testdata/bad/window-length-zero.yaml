schedule:
  - cron: "0 8 * * *"
    for: 0
    mode: off
