"""Times every interface on PostgreSQL, beside its baselines. docs/speed.md has the results."""
