"""Stations and sensors that stop reporting: alone, on and off, or many together."""
