"""Faults seeded into a network and scored: what `rwis trial` and the benchmarks share."""
