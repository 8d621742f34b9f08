"""Several sources become one dataset. Each is gathered by itself, and then their names and columns are joined."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence

from my_datasets.conventions.splits import Split, split_called
from my_datasets.errors import DataError, UsageError, first_few
from my_datasets.example.columns import VIDEO
from my_datasets.example.verdicts import Verdict
from my_datasets.options import Options
from my_datasets.planning.common_columns import common_columns
from my_datasets.planning.gather import Gathered
from my_datasets.sources.listing import Context, Log
from my_datasets.sources.survey import Survey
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
        own = context._replace(options=_options_for(locations[number], locations, context.options), log=Log())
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


def merged(parts: Sequence[Gathered], options: Options) -> Gathered:
    columns = common_columns(parts)
    return dataclasses.replace(
        parts[0],
        samples=[sample for part in parts for sample in part.samples],
        columns=columns,
        options=options,
        listings=[listing for part in parts for listing in part.listings],
        pairing="; ".join(dict.fromkeys(filter(None, (part.pairing for part in parts)))),
    )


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
