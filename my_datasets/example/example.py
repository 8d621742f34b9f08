"""An example: a name and typed fields."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, cast

import numpy as np

from my_datasets.example.columns import Columns
from my_datasets.example.fields import Box, CannotFollow, Field, Leaf, Picture, Plain
from my_datasets.example.transform import Transform
from my_datasets.example.verdicts import Verdict

Index = tuple[int, ...]  # Of a leaf within its sequences.
Address = tuple[str, Index]  # With its column's key.
Key = str | int | bytes  # By which TFDS orders a split.


class Example(NamedTuple):
    name: str
    fields: Mapping[str, Field]
    key: Key | None = None  # Only where the examples do not come in stored order.
    verdicts: tuple[Verdict, ...] = ()  # On files of it that were checked before a builder's own code had it.

    def leaves(self) -> dict[Address, Leaf]:
        found: dict[Address, Leaf] = {}
        for key, field in self.fields.items():
            if isinstance(field, list):
                found.update(_leaves_of(field, key, ()))
            else:
                found[key, ()] = field
        return found

    def pictures(self) -> dict[Address, Picture]:
        return {address: leaf for address, leaf in self.leaves().items() if isinstance(leaf, Picture)}

    def having(self, leaves: Mapping[Address, Leaf]) -> "Example":
        """With these leaves in place of its own."""
        fields = dict(self.fields)
        for key in {key for key, _ in leaves}:
            fields[key] = _replaced(fields[key], key, (), leaves)
        return Example(self.name, fields, self.key, self.verdicts)

    def follow(self, transforms: Mapping[Address, Transform]) -> "Example":
        """Each leaf follows its own transform. A box that leaves the window stays until `without_lost_objects`."""
        fields = dict(self.fields)
        for (key, index), transform in transforms.items():
            try:
                fields[key] = _followed(fields[key], index, transform)
            except CannotFollow as error:
                raise CannotFollow(transform, key) from error
        return Example(self.name, fields, self.key, self.verdicts)

    def without_lost_objects(self, columns: Columns) -> "Example":
        """A box that has left the window goes, and takes its label and all else that is its own along."""
        fields = dict(self.fields)
        for key, field in self.fields.items():
            if columns[key].object_box:
                boxes = self.fields[columns[key].object_box]
                if isinstance(field, list):
                    fields[key] = cast(Field, _remaining(field, boxes))
                elif isinstance(field, Plain) and any(map(has_left, _flat(boxes))):
                    fields[key] = Plain(_remaining(field.value, boxes))
        return Example(self.name, fields, self.key, self.verdicts)


def has_left(leaf: Field) -> bool:
    return isinstance(leaf, Box) and leaf.has_left


def anchor_of(address: Address, columns: Columns, pictures: Collection[Address]) -> Address | None:
    """The picture that a leaf lies on: in a sequence, the one at its own place, or else the first."""
    key, index = address
    anchor = columns[key].lies_on
    if anchor not in columns:
        return None
    zeros = (0,) * columns[anchor].depth
    for place in ((*index, *zeros)[: len(zeros)], zeros):
        if (anchor, place) in pictures:
            return anchor, place
    return None


def _leaves_of(field: Field, key: str, index: Index) -> Iterator[tuple[Address, Leaf]]:
    if isinstance(field, list):
        for number, one in enumerate(field):
            yield from _leaves_of(one, key, (*index, number))
    else:
        yield (key, index), field


def _flat(field: Field) -> list[Leaf]:
    return [leaf for _, leaf in _leaves_of(field, "", ())]


def _followed(field: Field, index: Index, transform: Transform) -> Field:
    if not isinstance(field, list):
        return field.follow(transform)
    followed = list(field)
    followed[index[0]] = _followed(field[index[0]], index[1:], transform)
    return followed


def _replaced(field: Field, key: str, index: Index, leaves: Mapping[Address, Leaf]) -> Field:
    if isinstance(field, list):
        return [_replaced(one, key, (*index, number), leaves) for number, one in enumerate(field)]
    return leaves.get((key, index), field)


def _remaining(rows: object, boxes: Field) -> object:
    """The rows whose boxes are still there. A list of another length does not go with these boxes."""
    if not isinstance(boxes, list) or not isinstance(rows, list | np.ndarray) or len(rows) != len(boxes):
        return rows
    kept = [number for number, box in enumerate(boxes) if not has_left(box)]
    if isinstance(rows, np.ndarray) and not any(isinstance(box, list) for box in boxes):
        return rows[kept]
    return [_remaining(rows[number], boxes[number]) for number in kept]
