"""`rwis evaluate`: every predictor against the trivial baselines, on a network's own readings."""
