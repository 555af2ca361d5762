"""The checks on a continuous sensor's residuals: its readings less what its neighbours imply."""
