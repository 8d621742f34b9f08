"""This package knows the datasets: cat_photos, those registered from Python or in a file, and the public ones."""
