"""Latchwork's benchmarks. `python -m benchmarks --help` lists the sections."""
