"""This package finds what a TFRecord file of unknown contents holds, and gives its examples as arrays."""
