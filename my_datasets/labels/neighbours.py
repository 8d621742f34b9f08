"""These formats resemble ours, and are not read. A build says what they look like, and never takes them for ours."""

import re
from collections.abc import Callable
from typing import NamedTuple

from my_datasets.conventions.labels import looks_like_run_lengths
from my_datasets.errors import Undecided, Way
from my_datasets.example.box_formats import MOST_FRACTION
from my_datasets.labels import box_table
from my_datasets.labels.label_file import LabelFile, LabelFiles

_NUMBER = r"[-+]?[\d.]+(?:e[-+]?\d+)?"


class _Neighbour(NamedTuple):
    looks_like: str
    kind: str
    fits: Callable[[LabelFile], object]


def _has(pattern: str) -> Callable[[LabelFile], object]:
    expression = re.compile(pattern.replace("#", _NUMBER), re.MULTILINE)
    return lambda file: expression.search(file.head())


def _rows_of_numbers(file: LabelFile) -> list[list[float]]:
    lines = [re.split(r"[ \t,]+", line.strip(" ,")) for line in file.head().splitlines()[:20]]
    return [list(map(float, words)) for words in lines if all(re.fullmatch(r"[-+]?\d+\.?\d*", one) for one in words)]


def _has_an_angle(file: LabelFile) -> bool:
    """A fifth number from 0 to 1 is a detector's confidence."""
    return any(len(numbers) == 6 and not 0 <= numbers[5] <= 1 for numbers in _rows_of_numbers(file))


def _is_in_pixels(file: LabelFile) -> bool:
    rows = [numbers for numbers in _rows_of_numbers(file) if len(numbers) >= 4]
    return bool(rows) and all(min(numbers[3:5]) > MOST_FRACTION for numbers in rows)


def _has_run_lengths(file: LabelFile) -> bool:
    return any(map(looks_like_run_lengths, re.split(r'[,;\t"\r\n]', file.head())))


_NEIGHBOURS = (
    _Neighbour("rotated boxes in DOTA's format", "txt", _has(r"^(#[ ,]+){8}[^\W\d]")),
    _Neighbour("boxes in KITTI's format", "txt", _has(r"^[^\W\d]\S*( +#){14}")),
    _Neighbour("boxes in pixels after the name of their class", "txt", _has(r"^[^\W\d][\w -]*([ ,]+#){4,5}\s*$")),
    _Neighbour("boxes or points in pixels, where YOLO has fractions", "txt", _is_in_pixels),
    _Neighbour("rotated boxes, with an angle after each", "txt", _has_an_angle),
    _Neighbour("rotated boxes", "xml", _has("<robndbox>")),
    _Neighbour("CVAT's XML", "xml", _has(r"<annotations>\s*<version>")),
    _Neighbour("rotated boxes", "csv", box_table.has_rotated_boxes),
    _Neighbour("masks as run lengths", "csv", _has_run_lengths),
    _Neighbour("regions of the VGG Image Annotator", "csv", _has("region_shape_attributes")),
    _Neighbour("regions of the VGG Image Annotator", "json", _has(r'"(shape_attributes|_via_settings)"')),
    _Neighbour("Create ML's JSON", "json", _has(r'(?s)\A\[.*"annotations?".*"coordinates"')),
    _Neighbour("Label Studio's JSON", "json", _has(r'"(rectangle|polygon|brush|keypoint)labels"')),
    _Neighbour("Supervisely's JSON", "json", _has(r'"classTitle"')),
)


def resemblance(file: LabelFile) -> str | None:
    return next((one.looks_like for one in _NEIGHBOURS if one.kind == file.kind and one.fits(file)), None)


def _names_a_photo(file: LabelFile, label_files: LabelFiles) -> bool:
    words = re.findall(r"[^\s\",;<>=]+", file.text())
    return any(label_files.index.knows(word) for word in words if file.kind == "csv" or not word.isdecimal())


def refuse_any(label_files: LabelFiles) -> None:
    """Stops where files that are about the photos have one of these formats."""
    for group in label_files.groups:
        for file in group.sample:
            look = resemblance(file)
            if look and (group.are_sidecars or (file.kind != "txt" and _names_a_photo(file, label_files))):
                raise Undecided(
                    f"{file.location} looks like {look}, which cannot be read. Export objects as COCO, Pascal VOC, "
                    "YOLO or LabelMe, and masks as PNG files.",
                    Way("For the photos alone", {"detect": False, "annotations": None}),
                )
