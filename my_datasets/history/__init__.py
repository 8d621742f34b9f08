"""What a dataset was: a line for each example, the difference between two builds, the id and the lock."""
