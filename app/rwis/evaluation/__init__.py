"""Cross-validation, metrics and the simulated network."""
