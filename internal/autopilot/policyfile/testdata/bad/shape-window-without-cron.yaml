schedule:
  - {for: 1h, mode: off}
