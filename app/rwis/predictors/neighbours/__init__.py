"""The expected value of a sensor from its neighbours, and its spread."""
