schedule:
  - cron: "0 8 * * *"
    for: 1h
    objectives: {utilization: 1.2}
