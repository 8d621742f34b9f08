"""YOLO has a text file for each picture, with a line for each box, polygon or pose, in fractions of the picture."""

import functools
import itertools
import math
import re
from collections.abc import Sequence

from my_datasets.conventions.endings import spread
from my_datasets.conventions.names import is_class_list
from my_datasets.conventions.splits import split_name
from my_datasets.errors import DataError, first_few
from my_datasets.example.polygons import LEAST_POINTS, extent_of
from my_datasets.example.raw_objects import RawObject, RawObjects
from my_datasets.labels import neighbours, side_files, yolo_setup
from my_datasets.labels.annotations import VISIBLE, Annotations, as_floats, row_of
from my_datasets.labels.label_file import LabelFile, LabelFiles, read_each
from my_datasets.labels.yolo_setup import MOST_CLASSES, Setup
from my_datasets.sources.listing import Log
from my_datasets.sources.rows import Row, Unmentioned

_LINE = re.compile(r"(#.*\s+)*\d+(\.0*)?([ \t,]+([-+]?[\d.]+(e[-+]?\d+)?|nan)){4}", re.IGNORECASE)
_DOCUMENT = re.compile(r"(readme|licen[cs]e|requirements|notes)\b", re.IGNORECASE)
_FILES_LOOKED_AT = 20
_LEAST_NUMBERS_OF_POSES = 30


def claims(file: LabelFile) -> bool:
    if file.kind == "yaml":
        return yolo_setup.is_data_yaml(file)
    return file.file.suffix == "txt" and _LINE.match(file.head()) is not None and not neighbours.resemblance(file)


def _is_a_label_file(file: LabelFile, label_files: LabelFiles) -> bool:
    """A file that is named as a photo is its label. The content decides only where the name has another meaning."""
    if file.file.suffix != "txt":
        return False
    if not label_files.index.knows(file.own_name):
        return claims(file)
    has_another_meaning = _DOCUMENT.match(file.name) or is_class_list(file.name) or split_name(file.name)
    return not has_another_meaning or not file.head() or claims(file)


def _object(numbers: Sequence[float], setup: Setup) -> RawObject | str:
    """Returns the object of one line, or what is wrong with the line."""
    shape = setup.point_shape
    if len(numbers) in (4, 5) or (setup.has_tracks and len(numbers) == 6):  # A detector adds its confidence.
        return RawObject(numbers[:4])
    if shape and len(numbers) == 4 + math.prod(shape):
        points = numbers[4:]
        if shape[1] == 2:
            pairs = zip(points[0::2], points[1::2], strict=True)
            points = [part for x, y in pairs for part in (x, y, VISIBLE if min(x, y) >= 0 and x + y > 0 else 0)]
        return RawObject(numbers[:4], keypoints=points)
    if not shape and len(numbers) >= 2 * LEAST_POINTS and len(numbers) % 2 == 0:
        left, top, right, bottom = extent_of([numbers])
        return RawObject(((left + right) / 2, (top + bottom) / 2, right - left, bottom - top), polygons=[numbers])
    return (
        f"it has {len(numbers)} numbers after its class, which make no box, polygon or pose of kpt_shape in data.yaml"
    )


def _parse_line(line: str, setup: Setup) -> RawObject | str:
    words = line.split() if len(line.split()) > 4 else line.split(",")
    label, *numbers = as_floats([word.rstrip(",") for word in words])
    if not math.isfinite(label + sum(numbers)):
        return "it is not all finite numbers"
    if label % 1 or not 0 <= label < (len(setup.names) or MOST_CLASSES):
        among = f"the {len(setup.names)} classes of {setup.file_name}" if setup.names else "the numbers of classes"
        return f"its class {label:g} is not among {among}"
    found = _object(numbers, setup)
    if isinstance(found, RawObject):
        if min(found.box[2:]) > 2:
            return "its numbers are pixels, and YOLO's are fractions of the picture"
        found.label = setup.names[int(label)] if setup.names else int(label)
    return found


def _row(file: LabelFile, setup: Setup, repeats: list[str]) -> Row:
    """A line that repeats an earlier one is added to `repeats`, and is no further object."""
    seen = set()
    raw = RawObjects([], "rel_center_xywh", file.path, "line")
    row = row_of(file, raw)
    for number, line in enumerate(file.text().splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        found = _parse_line(line, setup)
        if isinstance(found, str):
            row.problem = f"{file.path}, line {number}: {found}"
            break
        found.place = number
        numbers = (found.label, *found.box, *found.keypoints, *itertools.chain(*found.polygons))
        if numbers in seen:
            repeats.append(f"{file.path}, line {number}")
        else:
            raw.objects.append(found)
        seen.add(numbers)
    return row


def _is_within_its_box(numbers: Sequence[float]) -> bool:
    x, y, width, height, *points = numbers
    pairs = [pair for pair in zip(points[0::2], points[1::2], strict=True) if any(pair)]
    return all(abs(own_x - x) <= 0.6 * width and abs(own_y - y) <= 0.6 * height for own_x, own_y in pairs)


def _guessed_point_shape(lines: Sequence[Sequence[float]]) -> tuple[int, ...]:
    """With no data.yaml, a pose shows by its visibilities, or by points that all lie within the box before them."""
    lengths = {len(numbers) - 4 for numbers in lines}
    if len(lengths) != 1 or (length := lengths.pop()) < 3:
        return ()
    if length % 3 == 0 and {visibility for numbers in lines for visibility in numbers[6::3]} <= {0, 1, 2}:
        return length // 3, 3
    has_evidence = length % 2 == 0 and length * len(lines) >= _LEAST_NUMBERS_OF_POSES
    return (length // 2, 2) if has_evidence and all(map(_is_within_its_box, lines)) else ()


def _has_tracks(lines: Sequence[Sequence[float]]) -> bool:
    """A saved prediction may end in a confidence and the number of a track, which would also make a triangle."""
    has_six = [numbers for numbers in lines if len(numbers) == 6]
    are_boxes = bool(has_six) and all(len(numbers) in (5, 6) for numbers in lines)
    return are_boxes and all(numbers[5] % 1 == 0 for numbers in has_six)


def _label_files(label_files: LabelFiles) -> list[LabelFile]:
    """A data.yaml that is given alone stands for the labels in the source, or else for those beside it."""
    is_a_label_file = functools.partial(_is_a_label_file, label_files=label_files)
    if label_files.of_kind("txt"):
        return list(filter(is_a_label_file, label_files.of_kind("txt")))
    nearby = list(filter(is_a_label_file, label_files.around("txt")))
    in_source = [file for file in nearby if file.location.startswith(label_files.listings[0].root + "/")]
    return in_source if any(map(claims, in_source)) else nearby


def _form_of_lines(files: Sequence[LabelFile], pose: Setup, log: Log) -> Setup:
    """Finds from a few files whether lines go on with keypoints, or with what a tracker saves."""
    lines = [as_floats(line.split())[1:] for file in spread(files, _FILES_LOOKED_AT) for line in file.lines()]
    shape = pose.point_shape or _guessed_point_shape(lines)
    has_tracks = not shape and _has_tracks(lines)
    if has_tracks or any(len(numbers) == 5 for numbers in lines):
        log.note("The lines are saved predictions. Their boxes are stored, without any confidence or track.")
    if shape and not pose.point_shape:
        log.note(f"The lines were read as poses of {shape[0]} keypoints. kpt_shape in a data.yaml would say so.")
    return pose._replace(point_shape=shape, has_tracks=has_tracks)


def _note_the_names(used: Sequence[LabelFile], label_files: LabelFiles) -> None:
    if used:
        label_files.log.note(f"The names of the classes are those in {first_few(file.location for file in used)}.")
    elif not label_files.options.classes:
        label_files.log.note(
            "No data.yaml or classes.txt lies nearby, so the numbers are the names. --classes names them."
        )


def _is_offered(label_files: LabelFiles) -> bool:
    is_given = any(file.location == label_files.name for file in label_files.of_kind("yaml"))
    return is_given or any(map(claims, label_files.of_kind("yaml", "txt")))


def read(label_files: LabelFiles) -> Annotations | None:
    if not _is_offered(label_files):
        return None
    files = _label_files(label_files)
    setups = yolo_setup.read_setups(label_files, {file.location for file in files})
    if not files:
        raise DataError(f"No YOLO label files lie near {label_files.name} or in the source. Give their folder instead.")
    side_file_for = side_files.by_folder({file: setup.names for file, setup in setups.items()})
    wanted = {side_file_for(file.folder) for file in files}
    used = [file for file in setups if file in wanted]
    pose = next((setup for setup in setups.values() if setup.point_shape), Setup())
    form = _form_of_lines(files, pose, label_files.log)
    _note_the_names(used, label_files)

    repeats: list[str] = []

    def read_row(file: LabelFile) -> Row:
        side_file = side_file_for(file.folder)
        setup = setups[side_file] if side_file else Setup()
        return _row(file, setup._replace(point_shape=form.point_shape, has_tracks=form.has_tracks), repeats)

    rows = read_each(read_row, files)
    label_files.log.count("Lines that repeat an earlier one are one object with it", sorted(repeats))
    return Annotations(
        rows,
        [*files, *used],
        side_files.merged(setups[file].names for file in used),
        is_named_as_pictures=True,
        unmentioned=Unmentioned.IS_A_NEGATIVE,
        splits=[row for file, setup in setups.items() for row in yolo_setup.split_rows(file, setup, label_files)],
        keypoint_names=pose.point_names if len(pose.point_names) == sum(form.point_shape[:1]) else (),
        flips=pose.flips,
    )
