"""The seeded-fault benchmark: `python -m benchmarks.detection`."""
