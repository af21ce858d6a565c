"""Rewrites the bytecode of code under test so that it reports what it touches."""
