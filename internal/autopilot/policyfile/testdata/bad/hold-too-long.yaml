scale_down: {for: 30d}
