"""Runs real threads one at a time, in the order that a strategy chooses."""
