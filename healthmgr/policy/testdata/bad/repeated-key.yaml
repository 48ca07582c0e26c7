mode: auto
mode: off
