"""The cat_photos dataset. Copy this folder to start one of your own."""
