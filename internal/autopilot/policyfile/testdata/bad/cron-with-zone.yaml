schedule:
  - cron: "TZ=UTC"
    for: 1h
    mode: off
