"""Random small programs, run under `explore` and under brute forces that share no code with it."""
