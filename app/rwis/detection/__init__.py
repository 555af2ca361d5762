"""Rule checks, evidence, fault naming and the life of an alert."""
