"""Pull, score, train, notify and tidy, and the schedule that runs them."""
