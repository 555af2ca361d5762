"""What a sensor should read, judged from other sensors."""
