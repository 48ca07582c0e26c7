schedule:
  - cron: "@every 1h"
    for: 1h
    mode: off
