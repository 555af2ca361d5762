"""Tables, every query, and model versions."""
