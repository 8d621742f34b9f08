"""This package writes records or a built dataset out, to a folder of pictures or to an .npz file."""
