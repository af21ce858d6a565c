"""The scenario catalogue and its control session."""
