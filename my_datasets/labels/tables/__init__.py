"""Tables as people have them, and a type for each of their columns."""
