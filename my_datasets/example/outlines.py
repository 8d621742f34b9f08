"""The objects of a stored example, for whoever draws or exports them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

from my_datasets.example.box_formats import Corners, to_corners
from my_datasets.example.columns import IMAGE_ID, OBJECT_BOX, BoxColumn, Columns, FieldType, Storage
from my_datasets.example.polygons import Ring, rings_in, traced
from my_datasets.example.regions import Region
from my_datasets.example.transform import Size


class Outline(NamedTuple):
    corners: Corners
    label: int = -1
    name: str = ""
    keypoints: Sequence[Sequence[float]] = ()  # y, x and visibility.
    polygons: Sequence[Ring] = ()
    is_crowd: bool = False
    is_difficult: bool = False
    region: bytes = b""  # A PNG of its pixels.

    @property
    def rings(self) -> Sequence[Ring]:
        """Returns its polygons, or else the edges of its pixels."""
        return self.polygons or (traced(Region(self.region).pixels()) if self.region else ())

    @property
    def box_as_ring(self) -> Ring:
        top, left, bottom, right = self.corners
        return left, top, right, top, right, bottom, left, bottom

    @property
    def area(self) -> float:
        """Returns the share of the picture that its box covers."""
        top, left, bottom, right = self.corners
        return abs((bottom - top) * (right - left))


def box_key(columns: Columns) -> str | None:
    """Returns the column of the boxes that a dataset is about."""
    keys = [key for key, column in columns.items() if column.type is FieldType.BOX and column.depth < 2]
    return OBJECT_BOX if OBJECT_BOX in keys else next(iter(keys), None)


def object_keys(columns: Columns) -> dict[str, str]:
    """Returns the columns that go with those boxes, by the attribute of an `Outline` that each fills."""
    boxes = box_key(columns)
    if boxes is None:
        return {}
    keys = {"corners": boxes}
    for key, column in columns.items():
        is_beside_one_box = key == "label" and not column.is_list and not columns[boxes].is_list
        if column.object_box != boxes and not is_beside_one_box:
            continue
        name = column.path(key)[-1]
        if column.storage is Storage.LABEL and ("label" not in keys or name == "label"):
            keys["label"] = key
        elif column.type in (FieldType.KEYPOINTS, FieldType.POLYGONS, FieldType.REGION):
            keys[column.type] = key
        elif name in ("is_crowd", "is_difficult"):
            keys[name] = key
    return keys


def outlines_in(values: Mapping[str, Any], columns: Columns, size: Size) -> list[Outline]:
    """`values` are by the columns' keys, and `size` is that of the picture."""
    keys = object_keys(columns)
    if not keys:
        return []
    boxes = cast(BoxColumn, columns[keys["corners"]])
    names = columns[keys["label"]].names if "label" in keys else ()
    lists = {name: values[key] if boxes.is_list else [values[key]] for name, key in keys.items()}
    outlines = []
    for row in range(len(lists["corners"])):
        own = {name: listed[row] for name, listed in lists.items() if row < len(listed)}
        own["corners"] = to_corners(own["corners"], boxes.box_format, size)
        own["polygons"] = rings_in(own.get("polygons", ""))
        label = own.get("label", -1)
        outlines.append(Outline(**own, name=names[label] if 0 <= label < len(names) else ""))
    return outlines


def image_id_of(values: Mapping[str, Any], row: int) -> int | str:
    """Returns the id that a photo's COCO file gave it, or else its number in the dataset."""
    stored = values.get(IMAGE_ID, -1)
    return row + 1 if stored in (-1, "") else cast(int | str, stored)
