"""From a table to readings and stations: what its columns and cells mean."""
