"""Deterministic concurrency testing for threads and asyncio."""
