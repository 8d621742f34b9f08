"""This package reads tables as people have them, and gives each of their columns a type."""
