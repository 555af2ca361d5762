"""Stored incidents: kept in step with the alerts, under ids that last."""
