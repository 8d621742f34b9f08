"""Which datasets there are: cat_photos, those registered from Python, the registry file's, and the public ones."""
