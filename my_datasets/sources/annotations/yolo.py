"""YOLO: a text file for each picture, with a line for each box, polygon or pose, in fractions of the picture."""

import functools
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from my_datasets.conventions.names import split_hinted
from my_datasets.errors import DataError, first_few
from my_datasets.example.drawing import Drawing, DrawnObject
from my_datasets.example.polygons import LEAST_POINTS, extent_of
from my_datasets.sources.annotations.annotations import (
    AnnotationFile,
    Annotations,
    Mention,
    Offered,
    as_floats,
    class_name,
    read_each,
)
from my_datasets.sources.annotations.class_lists import CLASS_LIST, class_lists
from my_datasets.sources.entry import has_photo_suffix

_LINE = re.compile(r"\d+(\.0*)?([ \t,]+([-+]?[\d.]+(e[-+]?\d+)?|nan)){4}", re.IGNORECASE)
_NAMES = re.compile(r"^(names|nc)\s*:", re.MULTILINE)
_NO_LABELS = re.compile(
    r"(readme|licen[cs]e|requirements|notes)\b.*|(train|val|valid|validation|test)(\d{4})?\.txt", re.IGNORECASE
)
_SPLIT_KEYS = {"train": "train", "val": "validation", "valid": "validation", "test": "test"}
_MOST_CLASSES = 100_000
_VISIBLE = 2


class _Setup(NamedTuple):
    """What data.yaml says, or else a list of the classes."""

    file: AnnotationFile | None = None
    names: Sequence[str] = ()
    splits: Sequence[tuple[str, str]] = ()
    point_shape: tuple[int, ...] = ()
    point_names: Sequence[str] = ()
    flips: Sequence[int] = ()


def _may_hold_labels(file: AnnotationFile) -> bool:
    return file.name.lower().endswith(".txt") and not (
        _NO_LABELS.fullmatch(file.name) or CLASS_LIST.fullmatch(file.name)
    )


def claims(file: AnnotationFile) -> bool:
    if file.kind == "yaml":
        return _NAMES.search(file.head()) is not None
    return _may_hold_labels(file) and _LINE.match(file.head()) is not None


def _texts(value: object, key: str, file: AnnotationFile) -> list[str]:
    if not value:
        return []
    listed = value if isinstance(value, list) else [value]
    if not all(isinstance(one, str) for one in listed):
        raise DataError(f"{file.location}: '{key}' holds a list or a table where a word should be. Mend it.")
    return list(map(str, listed))


def _whole_numbers(value: object, key: str, file: AnnotationFile) -> tuple[int, ...]:
    texts = _texts(value, key, file)
    if not all(text.isdecimal() and len(text) < 9 and int(text) < _MOST_CLASSES for text in texts):
        raise DataError(f"{file.location}: '{key}' must hold whole numbers from 0, not {first_few(texts)}. Mend it.")
    return tuple(map(int, texts))


def _names(listed: object, file: AnnotationFile) -> list[str]:
    if not isinstance(listed, dict):
        return list(map(class_name, _texts(listed, "names", file)))
    numbers = _whole_numbers(list(listed), "names", file)
    by_number = dict(zip(numbers, _texts(list(listed.values()), "names", file), strict=True))
    return [class_name(by_number.get(number, number)) for number in range(max(numbers, default=-1) + 1)]


def _from_yaml(file: AnnotationFile) -> _Setup | None:
    import yaml

    try:
        # This loader makes nothing but text, lists and dicts, so a class named `no` or `007` keeps its name.
        content = yaml.load(file.text(), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise DataError(f"{file.location} is not valid YAML: {' '.join(str(error).split())}. Mend it.") from error
    if not isinstance(content, dict) or not content.keys() & {"names", "nc"}:
        return None
    count = sum(_whole_numbers(content.get("nc"), "nc", file))
    names = _names(content.get("names"), file) or list(map(str, range(count)))
    splits = [(path, split) for key, split in _SPLIT_KEYS.items() for path in _texts(content.get(key), key, file)]

    shape = _whole_numbers(content.get("kpt_shape"), "kpt_shape", file)
    flips = _whole_numbers(content.get("flip_idx"), "flip_idx", file)
    if shape and (shape[1:] not in ((2,), (3,)) or (flips and sorted(flips) != list(range(shape[0])))):
        raise DataError(
            f"{file.location}: kpt_shape must be [K, 2] or [K, 3], and flip_idx name each of K once. Mend it."
        )
    point_names = content.get("kpt_names")
    if isinstance(point_names, dict):
        point_names = next(iter(point_names.values()), None)
    return _Setup(file, names, splits, shape, _texts(point_names, "kpt_names", file), flips)


def _setup(offered: Offered) -> _Setup:
    yamls = [file for file in offered.around() if file.kind == "yaml"]
    for file in yamls:
        is_meant = file.location == offered.name or file.name.startswith("data") or claims(file)
        if is_meant and (setup := _from_yaml(file)):
            return setup
    class_list = next(iter(class_lists(offered)), None)
    lists = [one.name for one in offered.around() if _NO_LABELS.fullmatch(one.name) and "ImageSets" not in one.location]
    splits = [(name, split) for name in sorted(set(lists)) if (split := split_hinted(name))]
    return _Setup(class_list, list(map(class_name, class_list.lines())) if class_list else (), splits)


def _places(setup: _Setup, offered: Offered) -> Iterator[tuple[str, str]]:
    """A split is a folder, or a text file that lists pictures."""
    for path, split in setup.splits:
        if not path.lower().endswith(".txt"):
            yield path, split
            continue
        name = re.split(r"[\\/]", path)[-1]
        lists = [file for file in offered.around() if file.name == name]
        if lists:
            yield from ((line, split) for line in lists[0].lines() if has_photo_suffix(line))


def _object(numbers: Sequence[float], shape: Sequence[int]) -> DrawnObject | str:
    """Or what is wrong with the line."""
    if len(numbers) == 4:
        return DrawnObject(numbers)
    if shape and len(numbers) == 4 + math.prod(shape):
        points = numbers[4:]
        if shape[1] == 2:
            pairs = zip(points[0::2], points[1::2], strict=True)
            points = [part for x, y in pairs for part in (x, y, _VISIBLE if min(x, y) >= 0 and x + y > 0 else 0)]
        return DrawnObject(numbers[:4], keypoints=points)
    if not shape and len(numbers) >= 2 * LEAST_POINTS and len(numbers) % 2 == 0:
        left, top, right, bottom = extent_of([numbers])
        return DrawnObject(((left + right) / 2, (top + bottom) / 2, right - left, bottom - top), polygons=[numbers])
    if len(numbers) == 5:  # A detector's confidence.
        return DrawnObject(numbers[:4])
    return (
        f"it has {len(numbers)} numbers after its class, which make no box, polygon or pose of kpt_shape in data.yaml"
    )


def _parse_line(line: str, setup: _Setup) -> DrawnObject | str:
    words = line.split() if len(line.split()) > 4 else line.split(",")
    label, *numbers = as_floats([word.rstrip(",") for word in words])
    if not math.isfinite(label + sum(numbers)):
        return "it is not all finite numbers"
    if label % 1 or not 0 <= label < (len(setup.names) or _MOST_CLASSES):
        among = f"the {len(setup.names)} classes of {setup.file.name}" if setup.file else "the numbers of classes"
        return f"its class {label:g} is not among {among}"
    found = _object(numbers, setup.point_shape)
    if isinstance(found, DrawnObject):
        if min(found.box[2:]) > 2:
            return "its numbers are pixels, and YOLO's are fractions of the picture"
        found.label = int(label)
    return found


def _mention(file: AnnotationFile, setup: _Setup) -> Mention:
    mention = Mention(file, "", Drawing([], "rel_center_xywh", file.path, "line"))
    for number, line in enumerate(file.text().splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        found = _parse_line(line, setup)
        if isinstance(found, str):
            mention.problem = f"{file.path}, line {number}: {found}"
            break
        found.place = number
        mention.drawing.objects.append(found)
    return mention


def _guessed_point_shape(files: Sequence[AnnotationFile]) -> tuple[int, ...]:
    """With no data.yaml, a pose shows by its visibilities: every third number after the box is 0, 1 or 2."""
    lines = [as_floats(line.split())[5:] for file in files[:20] for line in file.lines()]
    lengths = {len(numbers) for numbers in lines}
    if len(lengths) != 1 or (length := lengths.pop()) % 3 or not length:
        return ()
    visibilities = {visibility for numbers in lines for visibility in numbers[2::3]}
    return (length // 3, 3) if visibilities <= {0, 1, 2} else ()


def _label_files(offered: Offered) -> list[AnnotationFile]:
    """A data.yaml that is given alone stands for the labels in the source, or else for those beside it."""
    if not offered.of_kind("yaml") or offered.of_kind("txt"):
        return list(filter(_may_hold_labels, offered.of_kind("txt")))
    nearby = list(filter(_may_hold_labels, offered.nearby))
    in_source = [file for file in nearby if file.root == offered.listing.name]
    files = in_source if any(map(claims, in_source)) else nearby
    return list({file.location: file for file in files}.values())


def read(offered: Offered) -> Annotations | None:
    is_given = any(file.location == offered.name for file in offered.of_kind("yaml"))
    if not is_given and not any(map(claims, offered.of_kind("yaml", "txt"))):
        return None
    setup = _setup(offered)
    files = _label_files(offered)
    if not files:
        raise DataError(f"No YOLO label files lie near {offered.name} or in the source. Give their folder instead.")
    notes = []
    if not setup.point_shape and (shape := _guessed_point_shape(files)):
        setup = setup._replace(point_shape=shape)
        notes.append(f"The lines were read as poses of {shape[0]} keypoints. kpt_shape in a data.yaml would say so.")
    if setup.file:
        notes.append(f"The names of the classes are those in {setup.file.location}.")
    elif not offered.options.classes:
        notes.append("No data.yaml or classes.txt lies nearby, so the numbers are the names. --classes names them.")
    return Annotations(
        "YOLO",
        read_each(functools.partial(_mention, setup=setup), files),
        [*files, *filter(None, [setup.file])],
        setup.names,
        is_named_as_pictures=True,
        has_negatives=True,
        splits=list(_places(setup, offered)),
        keypoint_names=setup.point_names if len(setup.point_names) == sum(setup.point_shape[:1]) else (),
        flips=setup.flips,
        notes=notes,
    )
