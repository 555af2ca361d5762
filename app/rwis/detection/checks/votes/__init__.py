"""A check for each predictor: the regression's jumps, the classifier's classes, the HMM's sequences.

Each learns while scoring how far its predictor usually errs, so it suits whichever model was chosen.
Their limits were chosen on the real readings of Lithuania and southern Brazil, to add few false alerts.
"""
