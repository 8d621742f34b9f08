"""This package writes a dataset of objects in the formats of other tools, with a file for each format."""
