"""This package finds identical files and near copies, for the build and the report alike."""
