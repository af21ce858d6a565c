"""The audit of a run's folder, written from docs/evidence-format.md."""
