"""This is the dataset folder of cat_photos. Copy this folder to start one of your own."""
