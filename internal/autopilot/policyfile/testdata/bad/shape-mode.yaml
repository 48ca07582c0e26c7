mode: advice
