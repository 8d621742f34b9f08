"""The one join puts rows on the samples that they name, whatever kind of file they came from."""

import dataclasses
import functools
import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from my_datasets.conventions.splits import Split, splits_in
from my_datasets.errors import DataError, first_few
from my_datasets.example.columns import OBJECT_BOX
from my_datasets.example.remarks import Event
from my_datasets.example.verdicts import Outcome
from my_datasets.labels.annotations import rival_sets
from my_datasets.labels.label_file import index_of
from my_datasets.labels.name_index import Match, Name
from my_datasets.planning.sample import Sample
from my_datasets.sources.file import File
from my_datasets.sources.listing import Listing, Log
from my_datasets.sources.rows import Cell, Labels, Row, Unmentioned, files_in

_RowsOf = Mapping[File, Sequence[Row]]

_LEVELS_OF_A_HINT = 4  # A folder further above a label file does not speak of its split.


def join(samples: Sequence[Sample], labels: Labels, listings: Sequence[Listing], log: Log) -> list[Sample]:
    """Returns the samples that go on. A photo that is in several rows with further pictures becomes several."""
    matcher = _Matcher(samples, labels, listings)
    rows_of = matcher.match()
    if labels.matching.must_match and samples and not rows_of:
        raise _no_match(samples, labels)
    labels.joined = rows_of
    _give_splits(rows_of, matcher.hints)
    keys = labels.keys()
    picture_keys = labels.picture_keys()
    value_keys = [key for key in keys if key not in picture_keys]
    joined: list[Sample] = []
    unmentioned = _Unmentioned(samples, labels, rows_of, log)
    for sample in samples:
        if not sample.rows.keys().isdisjoint(keys):
            sample.rows = {key: rows for key, rows in sample.rows.items() if key not in keys}
        if sample.file in rows_of:
            joined += _examples(sample, rows_of[sample.file], labels, value_keys, picture_keys, log)
        elif unmentioned.stays(sample, matcher.unclear.get(sample.file)):
            joined.append(sample)
    unmentioned.report()
    _report_orphans(matcher.orphans, labels, log)
    _report_unused_pictures(joined, labels, log)
    return joined


def rows_by_picture(samples: Sequence[Sample], labels: Labels, listings: Sequence[Listing]) -> dict[File, list[Row]]:
    return _Matcher(samples, labels, listings).match()


class _Matcher:
    def __init__(self, samples: Sequence[Sample], labels: Labels, listings: Sequence[Listing]) -> None:
        self._files = list(dict.fromkeys(sample.file for sample in samples))
        self._labels = labels
        self._listings = listings
        self.hints = _splits_of_files(labels, listings[0].root) if labels.splits.by_file else {}
        self.orphans: list[Row] = []
        self.unclear: dict[File, str] = {}  # For each photo whose partner cannot be told, the files that it might be.

    def match(self) -> dict[File, list[Row]]:
        """Returns the rows of each photo. A second name is tried only on the photos that no first name has taken."""
        rows_of: dict[File, list[Row]] = defaultdict(list)
        known = set(self._files)
        for row in self._labels.rows:
            if row.picture in known:
                rows_of[row.picture].append(row)
        waiting = [row for row in self._labels.rows if row.picture is None]
        index = index_of(self._files if waiting else (), self._listings, self._labels.matching.photo_ending)
        for is_second in (False, True):
            taken = set(rows_of) if is_second else ()
            matches = index.find([self._name(row, is_second) for row in waiting])
            left: list[Row] = []
            for row, match in zip(waiting, matches, strict=True):
                file = self._settled(row, match)
                (left if file is None or file in taken else rows_of[file]).append(row)
            self.orphans += [row for row in left if is_second or not row.second_name]
            waiting = [row for row in left if row.second_name]
        return dict(rows_of)

    def _name(self, row: Row, is_second: bool) -> Name:
        is_own_name = self._labels.matching.is_named_as_pictures and not is_second
        split = row.split or self.hints.get(row.file)
        return Name(row.second_name if is_second else row.name, "" if is_own_name else row.file, split)

    def _settled(self, row: Row, match: Match) -> File | None:
        found = [self._files[number] for number in match.photos]
        if len(found) < 2 and not match.rival:
            return found[0] if found else None
        paths = first_few(file.path for file in found)
        if self._labels.matching.unmentioned is Unmentioned.IS_SKIPPED:
            self.unclear |= dict.fromkeys(found, first_few([paths, row.name, *filter(None, [match.rival])]))
            return None
        if match.rival and OBJECT_BOX in row.values and self._labels.matching.is_named_as_pictures:
            rival = match.rival + posixpath.splitext(row.file)[1]
            raise rival_sets(f"{row.file} and {rival} both describe {paths}.", row.file, rival, is_per_photo=True)
        if match.rival:
            raise DataError(
                f"{row.where}: '{row.name}' and '{match.rival}' both fit {paths}, which can be only one of them. "
                "Build from the folder that holds both, or remove the one that is not meant."
            )
        raise DataError(
            f"{row.where}: '{row.name}' is ambiguous, since it fits {paths}. "
            "Write it with its folder and extension, or build from the one folder that it is about."
        )


def _splits_of_files(labels: Labels, root: str) -> dict[str, Split | None]:
    """Returns the split that each label file speaks of, by its name or by folders that the source lacks."""
    own_parts = {}
    for location in {row.file for row in labels.rows}:
        parts = (posixpath.dirname(location) if labels.matching.is_named_as_pictures else location).split("/")
        shared = len(os.path.commonprefix([parts, root.split("/")]))
        own_parts[location] = "/".join(parts[shared:][-_LEVELS_OF_A_HINT:])
    splits = splits_in(own_parts.values())
    return {location: splits[path] for location, path in own_parts.items()}


def _give_splits(rows_of: _RowsOf, hints: Mapping[str, Split | None]) -> None:
    """The names of files make splits only where they name several: test.csv alone is all that there is."""
    matched = [row for rows in rows_of.values() for row in rows] if hints else []
    if len({hints[row.file] for row in matched} - {None}) > 1:
        for row in matched:
            row.split = row.split or hints[row.file]


def _no_match(samples: Sequence[Sample], labels: Labels) -> DataError:
    written = first_few((posixpath.basename(row.name) or "nothing" for row in labels.rows), 2) or "nothing"
    photos = first_few((sample.name for sample in samples), 2)
    if labels.matching.is_named_as_pictures:
        return DataError(
            f"{labels.matching.title} are not named as the photos are: "
            f"they are {written}, and the photos are {photos}. "
            "Rename them, or check --from."
        )
    return DataError(
        f"No id in {first_few(labels.read, 2)} matches a photo: it names {written}, and the photos are {photos}. "
        "Check --from, or name the column of a table's ids with --id-column."
    )


def _split_of(rows: Sequence[Row]) -> Split | None:
    """Of several files, the first holds. Within one file, the rows of a photo must agree."""
    first, *others = [row for row in rows if row.split] or rows[:1]
    for other in others:
        if other.file == first.file and other.split != first.split and other.values:
            raise DataError(f"{other.where} puts '{other.name}' into both {first.split} and {other.split}. Keep one.")
    return first.split


def _examples(
    sample: Sample, rows: list[Row], labels: Labels, value_keys: Sequence[str], picture_keys: Sequence[str], log: Log
) -> Iterator[Sample]:
    """The rows of one photo make one example, unless they name other pictures."""
    groups = [rows]
    if picture_keys and len(rows) > 1:
        if labels.matching.is_named_as_pictures:
            paths = first_few(file.path for row in rows for key in picture_keys for file in files_in(row.values[key]))
            log.verdicts += sample.left_out(_unclear(paths), Outcome.SKIPPED)
            return
        by_pictures = defaultdict(list)
        for row in rows:
            pictures = tuple(file for key in picture_keys for file in files_in(row.values.get(key)))
            by_pictures[row if labels.matching.has_example_in_each_row else pictures].append(row)
        groups = list(by_pictures.values())
    number = sample.number
    for own in groups:
        example = sample if len(groups) == 1 else dataclasses.replace(sample, number=number)
        if problem := next((row.problem for row in own if row.problem), ""):
            log.verdicts += example.left_out(problem, Outcome.SKIPPED)
            continue
        example.split = _split_of(own) or example.split
        example.rows = {**example.rows, **dict.fromkeys(value_keys, own)}
        if pictures_of_row := {key: own[0].values[key] for key in picture_keys if own[0].values.get(key)}:
            example.pictures = {**example.pictures, **pictures_of_row}
        number += 1
        yield example


def _unclear(paths: str) -> str:
    return f"its partner is not clear among {paths}; rename or remove one"


class _Unmentioned:
    """It decides on each photo that no row names, and then says what became of them."""

    def __init__(self, samples: Sequence[Sample], labels: Labels, rows_of: _RowsOf, log: Log) -> None:
        self._labels = labels
        self._log = log
        self._names: dict[str, list[str]] = defaultdict(list)
        self._picked_from = {file.folder for file, rows in rows_of.items() if rows[0].split is Split.TRAIN}
        mentioned = (sample for sample in samples if sample.file in rows_of)
        self._labelled_splits = {*labels.splits.listed, *(rows_of[one.file][0].split or one.split for one in mentioned)}

    @functools.cached_property
    def _classes(self) -> set[str]:
        return {str(row.values["label"]).casefold() for row in self._labels.rows if row.values.get("label")}

    def stays(self, sample: Sample, unclear: str | None) -> bool:
        lack = self._labels.matching.lack
        match self._labels.matching.unmentioned:
            case Unmentioned.KEEPS_ITS_FOLDER if str(folder := sample.values.get("label")).casefold() in self._classes:
                sample.rows = {**sample.rows, "label": [Row(sample.name, values={"label": Cell(str(folder))})]}
            case Unmentioned.STAYS | Unmentioned.KEEPS_ITS_FOLDER:
                sample.file.remark(Event.NO_ROW.remark(lack))
                self._names[f"Photos with {lack}"].append(sample.name)
            case Unmentioned.IS_HELD_OUT if sample.split is Split.TRAIN and sample.file.folder in self._picked_from:
                sample.split = Split.OTHER
            case Unmentioned.IS_A_NEGATIVE if sample.split in self._labelled_splits:
                pass
            case Unmentioned.IS_A_NEGATIVE | Unmentioned.IS_LEFT_OUT:
                self._log.verdicts += sample.left_out(Event.NO_ROW.remark(lack))
                self._names[f"Photos with {lack} were left out"].append(sample.name)
                return False
            case Unmentioned.IS_SKIPPED:
                reason = _unclear(unclear) if unclear else Event.NO_ROW.remark(lack)
                self._log.verdicts += sample.left_out(reason, Outcome.SKIPPED)
                return False
        return True

    def report(self) -> None:
        for what, names in self._names.items():
            self._log.count(what, names)


def _report_orphans(orphans: Sequence[Row], labels: Labels, log: Log) -> None:
    names = []
    by_file = defaultdict(list)
    for row in orphans:
        own = labels.read.get(row.file)
        path = own.path if own else posixpath.basename(row.file)
        written = f"{row.name or 'no name'} ({f'line {row.line}' if row.line else f'in {path}'})"
        names.append(path if labels.matching.is_named_as_pictures else written)
        by_file[own].append(written)
    for own, written_there in by_file.items():
        if own:
            is_its_own = labels.matching.is_named_as_pictures
            own.remark("has no photo of the same name" if is_its_own else f"no photo for {', '.join(written_there)}")
    if labels.matching.unmentioned is not Unmentioned.IS_SKIPPED:  # Skipped files are named anyway.
        log.count(f"{labels.matching.title} with no photo", names)


def _report_unused_pictures(joined: Collection[Sample], labels: Labels, log: Log) -> None:
    """Accounts for the further pictures whose rows landed on no example."""
    if not labels.taken:
        return
    used = {file for sample in joined for file in sample.files()}
    for row in labels.rows:
        for file in (file for value in row.values.values() for file in files_in(value)):
            if file in labels.taken and file not in used:
                used.add(file)
                reason = (
                    "has no partner of the same name"
                    if labels.matching.is_named_as_pictures
                    else "its row was not used"
                )
                log.verdicts.append(file.verdict(Outcome.SKIPPED, reason))
