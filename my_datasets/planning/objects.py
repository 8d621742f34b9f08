"""The annotations as fields of the items."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import cast

from my_datasets.conventions.names import flips_of
from my_datasets.errors import DataError, counted, first_few
from my_datasets.example.box_formats import STOCK_FORMAT
from my_datasets.example.columns import (
    OBJECT_BOX,
    OBJECT_KEYPOINTS,
    OBJECT_LABEL,
    OBJECT_POLYGONS,
    OBJECTS,
    Column,
    Columns,
    FieldType,
    Role,
    Storage,
    object_column,
)
from my_datasets.example.drawing import Drawing, DrawnObject
from my_datasets.example.remarks import Event
from my_datasets.example.verdicts import SKIPPED, Verdict
from my_datasets.planning.items import Item, Labelled, Step
from my_datasets.planning.matching import Matcher, Matches, listed_stages
from my_datasets.sources.annotations.annotations import Annotations, Mention
from my_datasets.sources.entry import MAIN_PICTURE, Listing
from my_datasets.sources.tables.numbers import WHOLE


def with_annotation_files(listing: Listing, annotations: Annotations) -> Listing:
    """With the pictures that lie only inside annotations, and without the columns that those have taken."""
    read = {file.location for file in annotations.read}
    others = [
        entry.having(remarks=(Event.ANNOTATIONS.remark(),)) if f"{listing.name}/{entry.path}" in read else entry
        for entry in listing.others
    ]
    photos = list(listing.photos)
    if annotations.is_named_as_pictures and any(mention.picture for mention in annotations.mentions):
        orphans = Matcher(photos, listing.name, annotations).match().orphans
        photos += [mention.picture for mention in orphans if mention.picture]
    columns = {key: column for key, column in listing.columns.items() if key not in annotations.used_columns}
    return listing.but(photos=photos, others=others, columns=columns)


def _problem(mention: Mention, point_count: int) -> str:
    drawing = mention.drawing
    if problem := mention.problem or drawing.flaw():
        return problem
    for one in drawing.objects:
        if one.label is None:
            return f"{drawing.where([one])}: it has no class"
        if len(one.keypoints) not in (0, 3 * point_count):
            return f"{drawing.where([one])}: it has {len(one.keypoints) // 3} keypoints, and the others {point_count}"
    return ""


def _label_column(annotations: Annotations, objects: Sequence[DrawnObject]) -> Column:
    """Classes that are all whole numbers keep those numbers."""
    labels = {one.label for one in objects} - {None}
    are_numbers = all(WHOLE.fullmatch(str(label).removesuffix(".0")) and str(label)[0] != "-" for label in labels)
    if are_numbers and any(isinstance(label, str) for label in labels):
        for one in objects:
            one.label = one.label and int(str(one.label).removesuffix(".0"))
    column = object_column(Storage.INT if are_numbers else Storage.TEXT, FieldType.CLASS)
    return column.but(names=tuple(annotations.names), role=Role.TARGET)


def _columns(annotations: Annotations, objects: Sequence[DrawnObject]) -> dict[str, Column]:
    columns = {
        OBJECT_BOX: object_column(Storage.BBOX, FieldType.BOX).but(shape=(4,), lies_on=MAIN_PICTURE),
        OBJECT_LABEL: _label_column(annotations, objects),
    }
    for flag in sorted(annotations.flags):
        columns[f"{OBJECTS}/{flag}"] = object_column(Storage.BOOL)
    counts = Counter(len(one.keypoints) // 3 for one in objects if len(one.keypoints) >= 3)
    if counts:
        names = tuple(annotations.keypoint_names)
        columns[OBJECT_KEYPOINTS] = object_column(Storage.FLOAT, FieldType.KEYPOINTS).but(
            shape=(len(names) or counts.most_common(1)[0][0], 3),
            names=names,
            flips=tuple(annotations.flips) or flips_of(names),
            lies_on=MAIN_PICTURE,
        )
    if any(one.polygons for one in objects):
        columns[OBJECT_POLYGONS] = object_column(Storage.TEXT, FieldType.POLYGONS).but(lies_on=MAIN_PICTURE)
    return columns


def _fields(drawing: Drawing, flags: Collection[str]) -> dict[str, object]:
    """The boxes, keypoints and polygons stay in the drawing, until the size of the picture is known."""
    fields: dict[str, object] = {OBJECT_BOX: drawing, OBJECT_LABEL: [one.label for one in drawing.objects]}
    for flag in flags:
        fields[f"{OBJECTS}/{flag}"] = [getattr(one, flag) for one in drawing.objects]
    return fields


def _stages(items: Sequence[Item], matcher: Matcher, matches: Matches, listed: Mapping[int, str]) -> list[str]:
    """The names of files make splits only where they name several: test.csv alone is all that there is."""
    hints = {number: matcher.hinted_stage(mention) for number, mention in matches.mentions.items()}
    if len(set(hints.values()) - {None}) < 2:
        hints = {number: mention.stage for number, mention in matches.mentions.items()}
    return [listed.get(number) or hints.get(number) or item.stage for number, item in enumerate(items)]


def _require_a_match(matches: Matches, items: Sequence[Item], annotations: Annotations) -> None:
    if not matches.mentions:
        written = first_few((one.name or one.file.path for one in annotations.mentions), 2) or "no picture"
        raise DataError(
            f"No annotation matches a photo: they name {written}, and the photos are "
            f"{first_few((item.name for item in items), 2)}. Check --from and --annotations."
        )


def _notes(annotations: Annotations, matches: Matches, columns: Columns) -> Iterator[str]:
    files = first_few((file.path for file in annotations.read), 3)
    origin = f", from {files}" if files else ""
    yield f"The annotations were read as {annotations.format}{origin}. The counts of the classes are of objects."
    yield from annotations.notes
    if matches.orphans:
        by_file = annotations.is_named_as_pictures
        names = [one.file.path if by_file else f"{one.name} (in {one.file.path})" for one in matches.orphans]
        yield counted("Annotations with no photo", names)
    if matches.repeated:
        yield counted("Photos that two files annotate alike were taken once", matches.repeated)
    if OBJECT_KEYPOINTS in columns and not columns[OBJECT_KEYPOINTS].flips:
        yield "No keypoints are named as left and right, and there is no flip_idx, so a flip swaps none of them."


def attach_objects(step: Step, source: str, annotations: Annotations) -> Labelled:
    items = step.items
    pictures = [item.entry for item in items]
    matcher = Matcher(pictures, source, annotations)
    matches = matcher.match()
    _require_a_match(matches, items, annotations)
    listed = listed_stages(pictures, source, annotations.splits)
    stages = _stages(items, matcher, matches, listed)
    labelled_stages = {stages[number] for number in matches.mentions}
    columns = _columns(annotations, [one for mention in matches.mentions.values() for one in mention.drawing.objects])
    point_count = cast(int, columns[OBJECT_KEYPOINTS].shape[0]) if OBJECT_KEYPOINTS in columns else 0

    kept = []
    verdicts: list[Verdict] = []
    negatives = []
    unlabelled = []
    for number, item in enumerate(items):
        mention = matches.mentions.get(number)
        is_in_the_set = number in listed if listed else stages[number] in labelled_stages
        if mention is None and not (annotations.has_negatives and is_in_the_set):
            verdicts += item.left_out("the annotations do not mention it")
            unlabelled.append(item.name)
        elif mention and (problem := _problem(mention, point_count)):
            verdicts += item.left_out(problem, SKIPPED)
        else:
            drawing = mention.drawing if mention else Drawing([], STOCK_FORMAT, "")
            kept.append(Item(item.entry.with_fields(_fields(drawing, annotations.flags)), stages[number]))
            if not drawing.objects:
                negatives.append(item.name)

    notes = list(_notes(annotations, matches, columns))
    if negatives:
        notes.append(counted("Photos with no objects stay, as negatives", negatives))
    if unlabelled:
        notes.append(counted("Photos that the annotations do not mention were left out", unlabelled))
    return Labelled(step.then(Step(kept, verdicts, notes)), columns)
