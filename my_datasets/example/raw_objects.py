"""The objects of one picture as a labelling tool wrote them, before they are checked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from my_datasets.errors import first_few
from my_datasets.example.polygons import Ring
from my_datasets.example.runs import Runs
from my_datasets.example.transform import Size


@dataclass(slots=True)
class RawObject:
    box: Sequence[float]
    label: int | str | None = None
    place: object = 0  # Its line or its number in the file.
    polygons: Sequence[Ring] = ()  # In the units of the box, as the keypoints are.
    keypoints: Sequence[float] = ()  # x, y and the visibility of each.
    is_crowd: bool = False
    is_difficult: bool = False
    runs: Runs | None = None
    problem: str = ""  # What its reader could not make sense of.

    def flaw(self) -> str:
        """Returns what no repair can mend, if anything."""
        if self.problem:
            return self.problem
        if len(self.box) != 4 or not math.isfinite(sum(self.box)):
            return "its box is not four finite numbers"
        for ring in self.polygons:
            if len(ring) % 2 or not math.isfinite(sum(ring)):
                return "its polygon is not pairs of finite numbers"
        if len(self.keypoints) % 3 or not math.isfinite(sum(self.keypoints)):
            return "its keypoints are not triples of finite numbers"
        return ""


@dataclass(slots=True)
class RawObjects:
    objects: list[RawObject]
    box_format: str
    file: str
    unit: str = "object"  # What the places of the objects count.
    size: Size | None = None  # Of the picture, as the file states it.

    def where(self, objects: Sequence[RawObject]) -> str:
        return f"{self.file}, {self.unit} {first_few(str(one.place) for one in objects)}"

    def flaw(self) -> str:
        for one in self.objects:
            if flaw := one.flaw():
                return f"{self.where([one])}: {flaw}"
        return ""
