"""A picture's objects are one field, so that a box that leaves a crop takes the rest of its object along."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from my_datasets.example.raw_objects import RawObjects
from my_datasets.example.shapes import Box, DrawnShape, Keypoints
from my_datasets.example.transform import Size, Transform


@dataclass(slots=True)
class Objects:
    boxes: Sequence[Box]
    shapes: Mapping[str, Sequence[DrawnShape]] = field(default_factory=dict)  # Keypoints and outlines, by their column.
    values: Mapping[str, Sequence[object]] = field(default_factory=dict)  # Classes and flags, likewise.
    rows: Sequence[int] | None = None  # Once some have gone: the numbers that the remaining ones had at first.
    raw: RawObjects | None = None  # It stands for the boxes and shapes until the picture's size is known.

    @property
    def value(self) -> list[Sequence[float]]:
        return [box.value for box in self.boxes]

    def follow(self, transform: Transform) -> "Objects":
        boxes = [box.follow(transform) for box in self.boxes]
        staying = Objects(boxes, self.shapes, self.values, self.rows).without_lost()
        staying.shapes = {key: [one.follow(transform) for one in own] for key, own in staying.shapes.items()}
        return staying

    def without_lost(self) -> "Objects":
        return self.only([row for row, box in enumerate(self.boxes) if not box.has_left])

    def only(self, kept: Sequence[int]) -> "Objects":
        if len(kept) == len(self.boxes):
            return self
        return Objects(
            boxes=[self.boxes[row] for row in kept],
            shapes={key: [own[row] for row in kept] for key, own in self.shapes.items()},
            values={key: [own[row] for row in kept] for key, own in self.values.items()},
            rows=kept if self.rows is None else [self.rows[row] for row in kept],
        )

    def given_as(self, box_format: str, size: Size) -> "Objects":
        """Converts the boxes and the keypoints. `size` is that of the picture."""
        shapes = {
            key: [one.given_as(box_format, size) if isinstance(one, Box | Keypoints) else one for one in own]
            for key, own in self.shapes.items()
        }
        return Objects([box.given_as(box_format, size) for box in self.boxes], shapes, self.values, self.rows)
