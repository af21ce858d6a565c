"""Explains a failure as data, and renders it."""
