"""The neighbour check of what is mostly absent: precipitation, fog, and the state of the road."""
