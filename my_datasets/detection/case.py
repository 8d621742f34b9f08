"""A `Case` is what the audit looks at: a source's files, how they were read, and the samples that came of it."""

import functools
from collections import defaultdict
from dataclasses import dataclass, replace

from my_datasets.conventions.splits import Split, split_in
from my_datasets.detection.groups import PictureGroup
from my_datasets.detection.outer_folders import OuterFolder, outer_folders
from my_datasets.detection.reading import Reading, ignoring
from my_datasets.errors import Way
from my_datasets.example.columns import FieldType, target_key
from my_datasets.labels.label_file import Inventory, LabelFile, LabelFiles
from my_datasets.planning.arrange import layout_of
from my_datasets.planning.folders import FolderLayout, Place
from my_datasets.planning.gather import Gathered
from my_datasets.planning.sample import Sample
from my_datasets.sources.file import NOT_A_PICTURE, File
from my_datasets.sources.listing import Listing, Log
from my_datasets.sources.parts import part_of, whole_of
from my_datasets.spec import Kind

AS_READ = Way("For what was found", {}, is_final=True)
WITHOUT_LABELS = Way("For the photos with no labels", ignoring("label"))
_FEW = 3
_SMALL_SHARE = 0.05


def are_few(count: int, total: int) -> bool:
    return count <= max(_FEW, _SMALL_SHARE * total) and 2 * count <= total


def top_of(file: File) -> str:
    return file.folder.partition("/")[0]


def by_files(part: Gathered) -> Gathered:
    """Returns a plan with one sample for each video or stack and label, since the audit judges files."""
    if not any(part_of(sample.file) for sample in part.samples):
        return part
    samples = {(whole_of(one.file), one.number, str(one.values.get("label"))): one for one in part.samples}
    return replace(part, samples=[replace(sample, file=file) for (file, _, _), sample in samples.items()])


def left_out(part: Gathered) -> list[File]:
    """Returns the pictures that are in no sample. Those of a test often have no labels, and do not count."""
    used = {file for sample in part.samples for file in sample.files()}
    pictures = (file for listing in part.listings for file in (*listing.pictures, *listing.unfit))
    return [file for file in pictures if file not in used and split_in(file.folder) is not Split.TEST]


def explains_most(part: Gathered) -> bool:
    """Says whether few pictures are left out. Nor may many have no objects merely because no file names them."""
    left = len(left_out(part))
    described = {whole_of(file) for labels in part.labels.named for file in labels.joined}
    unnamed = sum(sample.file not in described for sample in part.samples) if part.options.annotations else 0
    return are_few(left, left + len(part.samples)) and 3 * unnamed <= len(part.samples)


def found_tables(files: Inventory, given: Reading, reading: Reading) -> list[LabelFile]:
    found = set(reading.options.label_tables) - set(given.options.label_tables)
    return [file for file in files.own_files if file.location in found] if found else []


def unread_files(files: Inventory) -> list[LabelFile]:
    return [file for file in files.own_files if str(file.file.remarks[-1]) == NOT_A_PICTURE and file.file.size]


@dataclass
class Case:
    part: Gathered
    given: Reading
    reading: Reading
    files: Inventory
    pictures: list[File]  # All but those that the user's options leave out.

    @property
    def listing(self) -> Listing:
        return self.part.listings[0]

    @property
    def samples(self) -> list[Sample]:
        return self.part.samples

    @functools.cached_property
    def label_files(self) -> LabelFiles:
        return LabelFiles(self.files, self.given.options, Log(), self.listing.name, self.files.own_files)

    @functools.cached_property
    def layout(self) -> FolderLayout:
        return layout_of(self.listing)

    @functools.cached_property
    def places(self) -> dict[str, Place]:
        return self.layout.with_classes()

    @functools.cached_property
    def outer_folders(self) -> list[OuterFolder]:
        return outer_folders(self.pictures)

    @functools.cached_property
    def labels(self) -> set[object]:
        """The distinct classes, where each photo has one."""
        column = self.part.columns.get("label")
        is_classified = self.part.kind is Kind.PHOTOS and column and column.type is FieldType.CLASS
        return {sample.values.get("label") for sample in self.samples} - {None} if is_classified else set()

    @functools.cached_property
    def classes(self) -> list[PictureGroup]:
        files = defaultdict(list)
        for sample in self.samples:
            if label := sample.values.get("label"):
                files[str(label)].append(sample.file)
        return [PictureGroup(own, name) for name, own in sorted(files.items())]

    @functools.cached_property
    def trained_on_count(self) -> int:
        """How many examples should have labels. Those of a test often have none."""
        return sum(sample.split is not Split.TEST for sample in self.samples)

    @property
    def has_stated_classes(self) -> bool:
        given = self.given.options
        return bool(given.classes or given.labels or given.label_column or given.rename or "label" in given.declared)

    @property
    def has_labels_from_files(self) -> bool:
        return any("label" in labels.keys() for labels in self.part.labels.all)  # noqa: SIM118

    @property
    def has_folders_as_classes(self) -> bool:
        return bool(self.labels) and not (self.has_labels_from_files or self.reading.options.label_column)

    @property
    def has_a_target(self) -> bool:
        key = target_key(self.part.columns) or "label"
        is_class = key == "label" and self.part.columns.get(key) and self.part.columns[key].type is FieldType.CLASS
        return self.part.kind is not Kind.PHOTOS or not is_class or len(self.labels) > 1
