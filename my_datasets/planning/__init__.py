"""From listings to a plan: which examples a dataset has, in which splits, with which columns."""
