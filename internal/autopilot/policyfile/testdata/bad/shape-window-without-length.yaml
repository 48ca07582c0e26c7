schedule:
  - cron: "0 8 * * *"
    mode: off
