"""Every guess at what a field means. It is made once, where nothing declares the type, and then stored."""
