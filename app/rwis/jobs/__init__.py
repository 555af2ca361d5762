"""Pull, score, train and notify, and their schedule."""
