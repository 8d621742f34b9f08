"""Objects as labelling tools write them, with a file for each format."""
