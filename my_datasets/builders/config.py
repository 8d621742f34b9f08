"""A `my_datasets.Config` gives a builder's variant its own options."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from my_datasets.builders.tfds_compat import BuilderConfig
from my_datasets.options import Options


class Config(BuilderConfig):
    """This is a `BuilderConfig` that also takes build options, as in `Config(name="px128", size=128)`."""

    options: Mapping[str, object] = {}

    def __init__(self, name: str, **settings: Any) -> None:
        stock = {field.name for field in dataclasses.fields(BuilderConfig)}
        super().__init__(name, **{key: value for key, value in settings.items() if key in stock})
        self.options = {key: value for key, value in settings.items() if key not in stock}
        Options().updated({"size": 1, **self.options})  # A mistyped option is refused where it is written.
