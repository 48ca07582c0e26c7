scale_down: {max_step: 0}
