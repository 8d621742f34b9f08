"""Planning goes from files and rows to a plan: which examples a dataset has, in which splits, with which columns."""
