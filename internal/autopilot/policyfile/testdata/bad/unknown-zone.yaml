schedule:
  - cron: "0 8 * * *"
    zone: Berlin
    for: 1h
    mode: off
