schedule:
  - cron: "0 8 * * *"
    for: 1h
