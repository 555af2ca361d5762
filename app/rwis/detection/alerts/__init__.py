"""From findings to alerts, and their sentences."""
