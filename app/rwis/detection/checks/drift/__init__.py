"""Slow drift and lasting offsets: daily means against a reference that does not follow the sensor."""
