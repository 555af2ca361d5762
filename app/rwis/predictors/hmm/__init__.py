"""Hidden Markov models over the classes at several sites, and the modified Viterbi algorithm."""
