"""TFDS finds the registry's datasets through this provider. TFDS asks here last, after its own."""

from my_datasets.builders.base import SourceBuilder
from my_datasets.builders.kinds import builder_class
from my_datasets.errors import DataError
from my_datasets.registry import lookup


class Provider:
    def has_dataset(self, name: str) -> bool:
        try:
            return lookup.find(name) is not None
        except DataError:
            return True  # So that `get_builder_cls` gets to say what is wrong with the entry.

    def get_builder_cls(self, name: str) -> type[SourceBuilder]:
        spec = lookup.find(name)
        assert spec, "TFDS asks has_dataset first"
        return builder_class(spec)
