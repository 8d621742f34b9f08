"""Do the sources of a label or a split agree?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from my_datasets.conventions.names import are_batches, holds_photos
from my_datasets.conventions.splits import SPLITS, Split
from my_datasets.detection import splits, tables
from my_datasets.detection.case import AS_READ, Case, are_few, found_tables
from my_datasets.detection.outer_folders import OuterFolder, as_splits
from my_datasets.detection.reading import doubt, ignoring
from my_datasets.errors import Way, first_few
from my_datasets.globs import escaped
from my_datasets.labels import table
from my_datasets.labels.label_file import LabelFile
from my_datasets.labels.name_index import Name
from my_datasets.labels.tables import split_column


def _differing(folder_of: Mapping[str, str], is_metadata: bool, case: Case) -> list[str]:
    """A table may spell the classes otherwise than the folders do. Metadata may also lie among folders of any sort."""
    said = defaultdict(list)
    for sample in case.samples:
        label = sample.values.get("label")
        if label is not None and sample.file.folder in folder_of:
            said[folder_of[sample.file.folder].casefold(), str(label).casefold()].append(sample.name)
    labels = {label for _, label in said}
    if 2 * len(labels & {name.casefold() for name in folder_of.values()}) > len(labels):
        return [name for (folder, label), own in said.items() if folder != label for name in own]
    is_one_to_one = len(said) == len(labels) == len({folder for folder, _ in said})
    return [] if is_metadata or is_one_to_one else [own[0] for own in said.values()]


def _labels_agree(files: Sequence[LabelFile], is_metadata: bool, case: Case) -> None:
    folder_of = {folder: place.rest[0] for folder, place in case.places.items() if place.rest}
    names = {name.casefold() for name in folder_of.values()}
    if not files or len(names) < 2 or are_batches(names) or "label" not in case.part.columns:
        return
    if differing := _differing(folder_of, is_metadata, case):
        named = [file.location for file in files if not is_metadata] or [case.listing.root]
        private = [one for one in case.reading.options.types if one.endswith("=ignore")]
        raise doubt(
            f"{case.listing.name} has the class folders {first_few(sorted(set(folder_of.values())), 3)}, and "
            f"{files[0].path} gives the photos other labels: {first_few(sorted(differing), 3)}. Choose one.",
            Way("For the table's labels", {"labels": named, "types": private}),
            Way("For the folders", ignoring(*(f"/{escaped(file.path)}" for file in files))),
        )


def _splits_agree(file: LabelFile, case: Case) -> None:
    key = splits.column_of_splits(file, case.label_files)
    if key is None or case.reading.options.goes_by(key):
        return
    start = tables.start_of(file, case.label_files)[0]
    split_of = split_column.splits_of(key, (split_column.word_in(row, key) for row in start.rows))
    id_key = table.keys_of(start, file.location, case.label_files).id
    matches = case.files.index.find([Name(str(row.values.get(id_key)), file.location) for row in start.rows])
    actual = {sample.file: sample.split for sample in case.samples}
    differing = []
    for row, match in zip(start.rows, matches, strict=True):
        split = split_of.get(split_column.word_in(row, key))
        photo = case.files.pictures[match.photos[0]] if len(match.photos) == 1 else None
        if photo in actual and split in SPLITS and actual[photo] is not split:
            differing.append(photo.path)
    if differing:
        raise doubt(
            f"The column '{key}' of {file.location} puts photos into other splits than they would have: "
            f"{first_few(differing, 3)}. Choose one.",
            Way("For the column's splits", {"split_column": key}),
            Way("To go on without that column", ignoring(key)),
        )


def _trained_on_beside_another(case: Case) -> tuple[OuterFolder, OuterFolder] | None:
    """Returns the plain one of two outer folders, and the one that is named as a held-out split but is in train."""
    held_out = [one for one in case.outer_folders if one.named_split in (Split.VALIDATION, Split.TEST)]
    plain = [one for one in case.outer_folders if one not in held_out]
    if len(held_out) != 1 or len(plain) != 1 or any(one.split is not Split.TRAIN for one in case.samples):
        return None
    is_used = any(sample.file.path.startswith(f"{held_out[0].path}/") for sample in case.samples)
    return (plain[0], held_out[0]) if is_used else None


def no_held_out_folder_is_trained_on(case: Case) -> None:
    """A name such as faces_test or evaluate makes a split only beside one for train."""
    both = None if case.given.options.classes else _trained_on_beside_another(case)
    if both is None:
        return
    plain, held_out = both
    is_named_after_it = plain.name.casefold() in held_out.name.casefold()
    are_classes = case.has_folders_as_classes and not plain.has_folders
    if not is_named_after_it and (are_classes or are_few(held_out.size, len(case.pictures))):
        return
    have_the_same_folders = plain.has_folders and plain.counts.keys() == held_out.counts.keys()
    are_twins = have_the_same_folders or (is_named_after_it and holds_photos(plain.name))
    raise doubt(
        f"{held_out.path}/ of {case.listing.name} is named as a split, and would be trained on. Choose one.",
        *(way._replace(is_candidate=are_twins) for way in as_splits(case.outer_folders)),
        AS_READ,
    )


def agree(case: Case) -> None:
    given = case.given.options
    found = found_tables(case.files, case.given, case.reading)
    metadata = [] if case.listing.root in given.label_tables else table.metadata_files(case.label_files)
    if not (given.label_column or given.classes or case.reading.options.has_objects):
        _labels_agree(found or metadata, not found, case)
    if not (given.test_fraction or given.validation_fraction or given.split_column):
        for file in [*found, *metadata][:1]:
            _splits_agree(file, case)
