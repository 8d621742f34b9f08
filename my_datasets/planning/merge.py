"""Several sources become one dataset. Each is gathered by itself, and then their names and columns are joined."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence

from my_datasets.arguments import INSTANCES
from my_datasets.conventions.splits import Split, split_called
from my_datasets.errors import DataError, Undecided, UsageError, Way, first_few
from my_datasets.example.columns import (
    IMAGE_ID,
    OBJECT_BOX,
    OBJECT_LABEL,
    SOURCE,
    VIDEO,
    Column,
    Columns,
    FieldType,
    PlainColumn,
    Storage,
)
from my_datasets.example.verdicts import Verdict
from my_datasets.labels.sidecars import photo_name
from my_datasets.options import Options, paths_in
from my_datasets.planning.classes import names_of_classes
from my_datasets.planning.common_columns import common_columns, has_no_labels
from my_datasets.planning.gather import Gathered
from my_datasets.planning.sample import Sample, source_key, source_key_note
from my_datasets.sources.listing import Context, Log
from my_datasets.sources.survey import Purpose, Survey
from my_datasets.spec import Source, short_names, source_name


def gather_each(
    sources: Sequence[Source],
    survey: Survey,
    context: Context,
    gather_one: Callable[[Sequence[Source], Survey, Context], Gathered],
) -> list[Gathered]:
    locations = list(map(source_name, sources))
    _require_apart([source for source in sources if isinstance(source, str)])
    parts = []
    for number, (source, name) in enumerate(zip(sources, short_names(locations), strict=True)):
        own_survey = [part for part in survey if part.source in (None, number)]
        options = _options_for(locations[number], locations, context.options)
        own = context._replace(options=_without_others_instances(options, own_survey, survey), log=Log())
        try:
            part = gather_one([source], own_survey, own)
        finally:
            context.log.found += [f"In {name}: {sentence}" for sentence in own.log.found]
        context.log.notes += [f"In {name}: {sentence}" for sentence in own.log.notes]
        part.prefix = f"{name}/"
        context.log.verdicts += [_below(part.prefix, verdict) for verdict in own.log.verdicts]
        _put_below_its_prefix(part)
        parts.append(part)
    _require_one_photo_a_row(parts)
    _take_splits_from_names(parts, context.log)
    return parts


def merged(parts: Sequence[Gathered], sources: Sequence[Source], options: Options, log: Log) -> Gathered:
    _require_targets_in_all(parts, sources, options)
    _require_named_objects(parts, options)
    columns = common_columns(parts)
    # An option that goes by this name means the sources' own column, if they have one.
    is_wanted = SOURCE not in columns if options.goes_by(SOURCE) else not options.ignores(SOURCE)
    if is_wanted:
        _add_source_column(parts, columns, log)
    return dataclasses.replace(
        parts[0],
        samples=[sample for part in parts for sample in part.samples],
        columns=columns,
        options=options,
        listings=[listing for part in parts for listing in part.listings],
        pairing="; ".join(dict.fromkeys(filter(None, (part.pairing for part in parts)))),
    )


def _require_targets_in_all(parts: Sequence[Gathered], sources: Sequence[Source], options: Options) -> None:
    """Beside objects or masks, photos with no labels may show nothing, or may merely not be annotated."""
    bare = [source_name(source) for source, part in zip(sources, parts, strict=True) if has_no_labels(part)]
    others = [source_name(source) for source in sources if source_name(source) not in bare]
    columns = [(key, column) for part in parts for key, column in part.columns.items()]
    if bare and any(key == OBJECT_BOX or column.type is FieldType.MASK for key, column in columns):
        before = paths_in(options.chosen()).get("backgrounds", [])
        raise Undecided(
            f"The sources do not fit together: {first_few(bare)} has photos with no labels, and {first_few(others)} "
            "has objects or masks. Annotate them, unless they show nothing.",
            Way("To add them as backgrounds", {"source": others, "backgrounds": [*before, *bare]}),
        )


def _require_named_objects(parts: Sequence[Gathered], options: Options) -> None:
    """Sources that are named as splits are parts of one set."""
    with_objects = [part for part in parts if OBJECT_LABEL in part.columns]
    names = {
        part.prefix: names_of_classes(part.samples, OBJECT_LABEL, part.columns[OBJECT_LABEL]) for part in with_objects
    }
    numbered = [prefix for prefix, own in names.items() if own and all(map(str.isdecimal, own))]
    are_splits = all(split_called(prefix.split("/")[-2]) for prefix in numbered)
    if len(numbered) > 1 and not (options.classes or are_splits):
        every_number = sorted({name for own in names.values() for name in own}, key=lambda name: (len(name), name))
        raise Undecided(
            f"The classes of {first_few(numbered)} have only numbers, and nothing says that they agree. Put a "
            "classes.txt into each source, with a name on each line.",
            Way("If a number means the same in all", {"classes": every_number}),
        )


def _add_source_column(parts: Sequence[Gathered], columns: dict[str, Column], log: Log) -> None:
    stored_as = source_key(SOURCE, columns)
    if SOURCE in columns:
        columns[stored_as] = columns.pop(SOURCE)
        log.note(source_key_note(SOURCE, stored_as))
    columns[SOURCE] = PlainColumn(storage=Storage.TEXT)
    for part in parts:
        for sample in part.samples:
            sample.rename(SOURCE, stored_as)
            sample.values = {**sample.values, SOURCE: part.prefix[:-1]}


def _require_apart(locations: Sequence[str]) -> None:
    for one, other in itertools.permutations(locations, 2):
        if f"{one}/".startswith(f"{other}/"):
            raise UsageError(f"{one} is part of the source {other}, so its photos would come twice. Give it once.")


def _options_for(own: str, locations: Sequence[str], options: Options) -> Options:
    """Labels that lie in one of the sources are about that one alone."""

    def applies(path: str) -> bool:
        holders = [location for location in locations if f"{path}/".startswith(f"{location}/")]
        return own in holders or not holders

    tables = list(filter(applies, options.label_tables))
    changes: dict[str, object] = {}
    if options.labels:
        changes["labels"] = tables or None
        changes["id_column"] = options.id_column if tables else None
    if options.annotations and not applies(options.annotations):
        changes["annotations"] = None
    return options.updated(changes)


def _without_others_instances(options: Options, own: Survey, whole: Survey) -> Options:
    """One source may number its objects in masks, and another list them in a file."""

    def has(survey: Survey, key: str) -> bool:
        return any(photo_name(file, key) for part in survey if part.purpose is Purpose.SOURCE for file in part.files)

    if not any(has(whole, key) and not has(own, key) for key in options.keys_of_types(INSTANCES)):
        return options
    return options.updated({"types": [one for one in options.types if not one.endswith(f"={INSTANCES}")]})


def _below(prefix: str, verdict: Verdict) -> Verdict:
    return verdict._replace(path=prefix + verdict.path, part_of=verdict.part_of and prefix + verdict.part_of)


def _put_below_its_prefix(part: Gathered) -> None:
    for file in {file for sample in part.samples for file in sample.files() if file.path}:
        file.path = part.prefix + file.path
        if file.container_folder is not None:
            file.container_folder = (part.prefix + file.container_folder).rstrip("/")
    for frame in (sample for sample in part.samples if sample.is_frame):
        frame.values = {**frame.values, VIDEO: f"{part.prefix}{frame.values[VIDEO]}"}


def _require_one_photo_a_row(parts: Sequence[Gathered]) -> None:
    """Labels that lie outside the sources are tried on each of them."""
    users: dict[tuple[str, str], str] = {}
    for part in parts:
        for row in (row for labels in part.labels.named for rows in labels.joined.values() for row in rows if row.name):
            first = users.setdefault((row.where, row.name), part.prefix)
            if first != part.prefix:
                raise DataError(
                    f"{row.where}: '{row.name}' fits a photo in both {first} and {part.prefix}. "
                    "Put the labels into the source that they are about."
                )


def _take_splits_from_names(parts: Sequence[Gathered], log: Log) -> None:
    """A source such as test/ that has no splits of its own is that split, where another is left to train on."""
    named = [(part, split_called(part.prefix.split("/")[-2])) for part in parts]
    held_out = [(part, split) for part, split in named if split not in (None, Split.TRAIN)]
    taken = [(part, split) for part, split in held_out if all(one.split is Split.TRAIN for one in part.samples)]
    if taken and len(held_out) < len(parts):
        for part, split in taken:
            for sample in part.samples:
                sample.split = split
        log.found.append(
            f"The sources' names give splits: {first_few(f'{one.prefix} is {own}' for one, own in taken)}."
        )


def give_unique_ids(samples: Sequence[Sample], columns: Columns, is_merged: bool, log: Log) -> None:
    """A single set has a file for each split, which may each count from 0. Held-out photos keep theirs first."""
    if IMAGE_ID not in columns or columns[IMAGE_ID].storage not in (Storage.INT, Storage.TEXT):
        return
    taken = set()
    lacking, colliding = [], []
    for sample in sorted(samples, key=lambda sample: sample.split is Split.TRAIN):
        own = sample.values.get(IMAGE_ID)
        place = own, None if is_merged else sample.split
        if own in (None, -1, "", "-1"):
            lacking.append(sample)
        elif place in taken:
            colliding.append(sample)
        taken.add(place)

    numbers = [int(str(own)) for own, _ in taken if str(own).isdecimal()]
    free = itertools.count(max(numbers, default=0) + 1)
    as_stored = int if columns[IMAGE_ID].storage is Storage.INT else str
    for sample in sorted([*lacking, *colliding], key=lambda sample: sample.key):
        sample.values = {**sample.values, IMAGE_ID: as_stored(next(free))}
    advice = "Score against an export with --format coco."
    log.count("Photos whose id another has got a new one", sorted(sample.name for sample in colliding), advice)
