"""An example is a name and typed fields."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from my_datasets.example.columns import Columns
from my_datasets.example.fields import CannotFollow, Field, Leaf, Picture, Plain
from my_datasets.example.objects import Objects
from my_datasets.example.shapes import Box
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

    def with_leaves(self, leaves: Mapping[Address, Leaf]) -> "Example":
        """Returns the example with these leaves in place of its own."""
        fields = dict(self.fields)
        for key in {key for key, _ in leaves}:
            fields[key] = _replaced(fields[key], key, (), leaves)
        return Example(self.name, fields, self.key, self.verdicts)

    def follow(self, transforms: Mapping[Address, Transform]) -> "Example":
        """Each leaf follows its own transform."""
        fields = dict(self.fields)
        for (key, index), transform in transforms.items():
            try:
                fields[key] = _followed(fields[key], index, transform)
            except CannotFollow as error:
                raise CannotFollow(transform, key) from error
        return Example(self.name, fields, self.key, self.verdicts)

    def with_objects(self, columns: Columns, is_after_moving: bool = False) -> "Example":
        """Gathers each list of boxes, and the columns that go with it, into `Objects`.

        Boxes that each lie on a picture of their own follow their own transforms, and are gathered after moving.
        """
        fields = dict(self.fields)
        for key in [key for key in fields if columns[key].object_box == key]:
            anchor = columns.get(columns[key].reference_image)
            if is_after_moving != (anchor is not None and anchor.depth >= columns[key].depth):
                continue
            reference_image = columns[key].reference_image
            parts = {
                other: field.value if isinstance(field, Plain) else field
                for other, field in fields.items()
                if other != key and columns[other].object_box == key and _fits(field, fields[key])
                if type(field) is Plain
                or (columns[other].is_drawn and columns[other].reference_image == reference_image)
            }
            shape_keys = {other for other in parts if isinstance(fields[other], list)}
            fields = {other: field for other, field in fields.items() if other not in parts}
            fields[key] = _gathered(fields[key], parts, shape_keys)
        return Example(self.name, fields, self.key, self.verdicts)

    def in_columns(self, columns: Columns) -> "Example":
        """Undoes `with_objects`. What was not gathered, such as a picture of each object, loses the same rows."""
        gathered = self.with_objects(columns, is_after_moving=True).fields
        fields = dict(gathered)
        for key, column in columns.items():
            objects = gathered.get(column.object_box)
            if objects is None:
                continue
            if key == column.object_box or key not in fields:
                part = _part(objects, "" if key == column.object_box else key)
                fields[key] = cast(Field, part) if column.is_drawn else Plain(part)
            elif isinstance(field := fields[key], list):
                fields[key] = cast(Field, _remaining(field, objects))
        return Example(self.name, fields, self.key, self.verdicts)


def _fits(part: object, boxes: Field) -> bool:
    """Says whether a field has one entry for each box. A list of another length does not go with these boxes."""
    rows = part.value if isinstance(part, Plain) else part
    if isinstance(boxes, Objects):  # It holds raw objects.
        return isinstance(rows, list)
    if not isinstance(boxes, list):
        return True
    return isinstance(rows, list | np.ndarray) and len(rows) == len(boxes) and all(map(_fits, rows, boxes))


def _gathered(boxes: Field, parts: Mapping[str, Any], shape_keys: Collection[str]) -> Field:
    if isinstance(boxes, list) and any(isinstance(one, list) for one in boxes):
        inner = ({key: own[row] for key, own in parts.items()} for row in range(len(boxes)))
        return [_gathered(one, own, shape_keys) for one, own in zip(boxes, inner, strict=True)]
    shapes = {key: own for key, own in parts.items() if key in shape_keys}
    values = {key: own for key, own in parts.items() if key not in shape_keys}
    if isinstance(boxes, Objects):
        return Objects((), values=values, raw=boxes.raw)
    return Objects(cast(list[Box], boxes), shapes, values).without_lost()


def _part(objects: Field, key: str) -> object:
    """Returns one column of the objects, or with no key their boxes."""
    if isinstance(objects, list):
        return [_part(one, key) for one in objects]
    assert isinstance(objects, Objects)
    if key in objects.values:
        return objects.values[key]
    return list(objects.shapes.get(key, ()) if key else objects.boxes)


def _remaining(rows: object, objects: Field) -> object:
    if isinstance(rows, list) and isinstance(objects, list) and len(rows) == len(objects):
        return list(map(_remaining, rows, objects))
    if isinstance(rows, list) and isinstance(objects, Objects) and objects.rows is not None:
        return [rows[row] for row in objects.rows if row < len(rows)]
    return rows


def anchor_of(address: Address, columns: Columns, pictures: Collection[Address]) -> Address | None:
    """Returns the picture that a leaf lies on: in a sequence, the one at its own place, or else the first."""
    key, index = address
    anchor = columns[key].reference_image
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
