"""Snow grain types from SnowMicroPen profiles."""
