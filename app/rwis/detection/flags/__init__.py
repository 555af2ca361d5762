"""The verdict on a single reading, and the value to use in its place."""
