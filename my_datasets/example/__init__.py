"""This package defines an example with typed fields, a transform, and how each type of field follows one."""
