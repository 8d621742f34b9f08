"""The splits and the folds of a plan. `allocate.py` is the one way in."""
