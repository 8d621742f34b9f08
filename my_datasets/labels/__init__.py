"""This package reads tables, annotations and sidecars as rows, with a file for each format."""
