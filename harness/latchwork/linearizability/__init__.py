"""Checks a concurrent object against a sequential model."""
