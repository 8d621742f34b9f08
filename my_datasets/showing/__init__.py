"""This package puts pictures on a screen or in files: `show`, `save_images`, and TFDS's viewer."""
