# Pick this to see what the autopilot would do before you let it, or where each change needs a person's approval. It
# diagnoses and decides as the default policy does, and changes nothing. egret explain shows its advice.
mode: advise
