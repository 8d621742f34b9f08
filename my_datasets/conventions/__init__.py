"""This package holds all that we know of how people name things, and every guess at what a field means."""
