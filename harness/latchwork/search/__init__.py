"""Runs many executions, and turns what they show into a verdict."""
