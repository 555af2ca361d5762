"""What the maintenance programme is run and paid on: the availability report, and the list before winter."""
