"""Videos are decoded here, with PyAV: when each frame shows, and the pixels of those that are wanted."""
