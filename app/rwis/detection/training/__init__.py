"""Making a model version: screening, seeded faults, the fault classifier and the promotion test."""
