"""What `batches` gives: which columns, in what form, and as dicts or as inputs and targets."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, cast

from my_datasets.arguments import BOX_FORMATS, Range, require
from my_datasets.errors import UsageError
from my_datasets.example.columns import (
    IMAGE_ID,
    OBJECT_BOX,
    OBJECT_CROWD,
    OBJECT_LABEL,
    OBJECTS,
    Column,
    Columns,
    SupervisedKeys,
    counted_key,
    nested,
    targets_objects,
)
from my_datasets.reading import detector_targets
from my_datasets.reading.forms import Normalization, ends_of, normalization_of
from my_datasets.reading.opened import Opened
from my_datasets.reading.pipeline import Batch


class Wanted(NamedTuple):
    keys: "SupervisedKeys | None"
    given: Columns  # Those that reach the user.
    read: Columns
    drops_crowds: bool

    @property
    def has_classes_as_target(self) -> bool:
        return self.keys is not None and counted_key(self.read) in _names_in(self.keys)


class OutputForm(NamedTuple):
    as_supervised: bool | str
    framework: str
    box_format: str | None
    ends: Range | None
    normalization: Normalization | None

    @classmethod
    def of(
        cls,
        as_supervised: bool | str,
        framework: str | None,
        box_format: str | None,
        value_range: tuple[float, float] | str,
        normalize: str | Sequence[object] | None,
    ) -> "OutputForm":
        if isinstance(as_supervised, str):
            _require_fit_for_torchvision(as_supervised, framework, normalize, box_format)
            ends = ends_of(value_range if isinstance(value_range, str) else (0, 1))
            return cls(as_supervised, framework or "torch", "xyxy", ends, None)
        require("box_format", box_format, (None, *BOX_FORMATS))
        ends = ends_of(value_range)
        normalization = normalization_of(normalize)
        if normalization and ends not in ((-1, 1), (0, 1)):
            raise UsageError(f"normalize takes the place of value_range={value_range!r}. Leave one of them out.")
        return cls(bool(as_supervised), framework or "tf", box_format, ends, normalization)

    @property
    def is_for_torchvision(self) -> bool:
        return isinstance(self.as_supervised, str)

    def wanted(self, dataset: Opened, instance_masks: bool | None, has_a_transform: bool) -> Wanted:
        name = dataset.name
        keys = dataset.supervised_keys if self.as_supervised else None
        if self.as_supervised and not (keys or self.is_for_torchvision):
            raise UsageError(f"{name} has no supervised_keys. Leave out as_supervised, or declare them in _info.")
        offered = detector_targets.offered_columns(name, dataset.columns, instance_masks, self.is_for_torchvision)
        if self.is_for_torchvision:
            keys = (*detector_targets.TARGET_NAMES, IMAGE_ID)
        given = _wanted_columns(offered, keys)
        read = dict(offered if has_a_transform else given)
        drops_crowds = OBJECT_CROWD in offered and (self.is_for_torchvision or bool(keys and targets_objects(offered)))
        if drops_crowds:
            read[OBJECT_CROWD] = offered[OBJECT_CROWD]
        return Wanted(keys, given, read, drops_crowds)

    def finisher(self, wanted: Wanted) -> Callable[[Sequence[Batch]], object]:
        """Returns the function from a batch of columns to what the user gets."""
        if self.is_for_torchvision:
            return functools.partial(detector_targets.for_torchvision, wanted.read[OBJECT_BOX].reference_image)
        return functools.partial(_finished, wanted.read, wanted.keys)


def _require_fit_for_torchvision(
    as_supervised: object, framework: str | None, normalize: object, box_format: str | None
) -> None:
    require("as_supervised", as_supervised, ("torchvision",))
    if framework == "tf" or normalize or box_format not in (None, "xyxy"):
        raise UsageError(
            "torchvision's detectors take PyTorch's tensors and xyxy boxes, and normalise the pictures themselves. "
            "Leave out framework, normalize and box_format."
        )


def _wanted_columns(columns: Columns, keys: "SupervisedKeys | None") -> dict[str, Column]:
    """Returns the wanted columns, with the pictures that they lie on and the boxes that they go with."""
    if keys is None:
        return dict(columns)
    names = set(_names_in(keys))
    wanted = {key for key, column in columns.items() if key in names or column.path(key)[0] in names}
    if targets_objects(columns):
        wanted = {
            key for key in wanted if columns[key].object_box != OBJECT_BOX or key in detector_targets.TARGET_NAMES
        }
    wanted |= {columns[key].object_box for key in wanted}
    wanted |= {columns[key].reference_image for key in wanted if key}
    return {key: column for key, column in columns.items() if key in wanted}


def _names_in(keys: SupervisedKeys) -> list[str]:
    if isinstance(keys, str):
        return [keys]
    parts = keys.values() if isinstance(keys, Mapping) else keys
    return [name for part in parts for name in _names_in(part)]


def _picked(keys: SupervisedKeys, batch: Batch) -> object:
    if isinstance(keys, str):
        if keys not in batch:
            raise UsageError(f"as_supervised needs '{keys}', which the transform has dropped. Return it too.")
        return batch[keys]
    if isinstance(keys, Mapping):
        return {name: _picked(part, batch) for name, part in keys.items()}
    return tuple(_picked(part, batch) for part in keys)


def _finished(columns: Columns, keys: "SupervisedKeys | None", batches: Sequence[Batch]) -> object:
    (flat,) = batches
    batch = nested(flat, columns)
    if keys is None:
        return batch
    if OBJECT_BOX in flat and OBJECT_LABEL in flat:
        target = {name: flat[key] for key, name in detector_targets.TARGET_NAMES.items() if key in flat}
        # The objects of other builders keep the keys that those gave them, too.
        batch[OBJECTS] = target if targets_objects(columns) else target | cast(Batch, batch.get(OBJECTS, {}))
    return _picked(keys, flat | batch)
