"""Tables, every query, and model versions on disk."""
