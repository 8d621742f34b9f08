"""Lists of classes and of splits lie near the labels. Each speaks for its own folder, and there may be many."""

import functools
import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from my_datasets.arguments import LIST_TYPES
from my_datasets.conventions.names import is_class_list, is_submission
from my_datasets.conventions.splits import SPLITS, NamedSplit, Split, adds_to_other_lists, split_called, split_name
from my_datasets.errors import DataError, UsageError, first_few
from my_datasets.labels.annotations import Annotations, class_name
from my_datasets.labels.label_file import LabelFile, LabelFiles
from my_datasets.labels.name_index import NameIndex
from my_datasets.sources.rows import Labels, Matching, Row, Unmentioned

_NO_CLASSES = ("__ignore__", "_background_", "__background__", "background")


def class_lists(label_files: LabelFiles) -> list[LabelFile]:
    return [file for file in label_files.around("txt") if is_class_list(file.name)]


def merged(lists: Iterable[Iterable[str]]) -> list[str]:
    """Merges classes by name, in the order in which they first come."""
    return list(dict.fromkeys(name for names in lists for name in names))


def by_folder(said: Mapping[LabelFile, Sequence[str]]) -> Callable[[str], LabelFile | None]:
    """Returns a function that finds the side file for a folder: its own or its parents', or else the nearest one."""

    @functools.cache
    def side_file_for(folder: str) -> LabelFile | None:
        parts = folder.split("/")
        above = [file for file in said if f"{folder}/".startswith(f"{file.folder}/")]
        if above or not said:
            return max(above, key=lambda file: len(file.folder), default=None)
        shared = {file: len(os.path.commonprefix([parts, file.folder.split("/")])) for file in said}
        nearest = [file for file in said if shared[file] == max(shared.values())]
        if any(said[file] != said[nearest[0]] and file.folder != nearest[0].folder for file in nearest):
            raise DataError(
                f"{folder} has no list of classes, and those of {first_few(file.location for file in nearest)} differ. "
                "Copy the right one into that folder."
            )
        return nearest[0]

    return side_file_for


def order_by_lists(found: Annotations, label_files: LabelFiles, is_exact: bool = False) -> None:
    """Gives the classes the order of the lists nearby, for formats that name the class of each object."""
    used = {one.label for one in found.objects()} - {None}
    listed = {}
    for file in class_lists(label_files):
        names = [name for name in map(class_name, file.lines()) if is_exact or name in used or name not in _NO_CLASSES]
        if used.intersection(names):
            listed[file] = names
    whole = [file for file, names in listed.items() if used <= set(names)]
    files = whole[:1] or list(listed)
    names = merged(listed[file] for file in files)
    if names and used <= set(names):
        found.names = names
        found.read += files
        label_files.log.note(f"The classes are in the order of {files[0].name}. --classes would overrule that.")


def _name_in(line: str, index: NameIndex) -> str:
    """Takes a flag, a label or a second path off the end of a line."""
    name = line
    while not index.knows(name) and len(words := name.rsplit(None, 1)) == 2:
        name = words[0]
    cells = (cell.strip('" ') for cell in re.split(r"[,;\t]", line))
    known = [one for one in (name, *sorted(cells, key=str.isdecimal)) if index.knows(one)]
    return known[0] if known else line


def listed_rows(file: LabelFile, split: Split, index: NameIndex) -> list[Row]:
    lines = enumerate(map(str.strip, file.text().splitlines()), 1)
    rows = [Row(file.location, number, name=_name_in(line, index), split=split) for number, line in lines if line]
    return rows[1:] if file.kind == "csv" and rows and not index.knows(rows[0].name) else rows


def named_split(file: LabelFile) -> NamedSplit | None:
    """A competition's sample submission lists the photos of its test."""
    if is_submission(file.name):
        return NamedSplit(Split.TEST, "submission", is_weak=False)
    return split_name(posixpath.splitext(file.name)[0])


def _precedence(file: LabelFile) -> tuple[bool, bool, int]:
    """A photo in several lists goes by the first. Among the lists of single classes, a held-out one is first."""
    found = named_split(file)
    assert found
    is_of_a_class = bool(found.rest) and not found.rest.isdigit()
    return adds_to_other_lists(file.name), is_of_a_class, SPLITS.index(found.split) * (-1 if is_of_a_class else 1)


def split_lists(
    label_files: LabelFiles, taken: Collection[str] = (), task: str = "Main", kind: str = "txt"
) -> list[LabelFile]:
    """Finds the lists that name photos, in their precedence. VOC has a folder of them for each `task`."""
    found = []
    for file in label_files.around(kind):
        is_a_list = file.location not in taken and file.file.suffix != "xlsx" and named_split(file)
        if (
            is_a_list
            and not label_files.index.knows(file.own_name)
            and (not file.head() or _names_a_photo(file, label_files.index))
        ):
            found.append(file)
    of_the_task = [file for file in found if file.folder.endswith((f"ImageSets/{task}", "ImageSets"))]
    lists = sorted(of_the_task or found, key=_precedence)
    # A lone trainval.txt cannot tell its two splits apart, and must not undo the folders that do.
    has_folders = Split.VALIDATION in map(split_called, label_files.inventory.folder_names)
    return [] if has_folders and all(adds_to_other_lists(file.name) for file in lists) else lists


def read_stated_lists(label_files: LabelFiles) -> Labels | None:
    """Reads the files to which `types` gives a split. A photo that is in several goes by the first."""
    lists: dict[LabelFile, Split] = {}
    for key, split in label_files.options.keys_of_types(*LIST_TYPES).items():
        own = label_files.inventory.own_files
        files = [file for file in own if file.path == key] or [file for file in own if file.name == key]
        if not files and not any(key in listing.split_folders for listing in label_files.listings):
            raise UsageError(f"types gives '{key}' a split, and the source has no such file or folder. Check the path.")
        lists |= dict.fromkeys(files, Split(split))
    if not lists:
        return None
    for file in lists:
        if file.location not in label_files.options.label_tables:
            file.file.explain("read as a list of a split")
    rows = [row for file in lists for row in listed_rows(file, lists[file], label_files.index)]
    labels = as_split_labels(rows, lists)
    labels.splits.rest_is_train = Split.TRAIN not in lists.values()
    return labels


def _names_a_photo(file: LabelFile, index: NameIndex) -> bool:
    return any(index.knows(_name_in(line, index)) for line in file.lines())


def rows_of_lists(lists: Sequence[LabelFile], index: NameIndex) -> list[Row]:
    rows = []
    for file in lists:
        found = named_split(file)
        rows += listed_rows(file, found.split, index) if found else []
    return rows


def as_split_labels(rows: Sequence[Row], lists: Iterable[LabelFile]) -> Labels:
    return Labels(
        rows=list(rows),
        read={file.location: file.file for file in lists},
        matching=Matching(title="Names in the lists of splits", unmentioned=Unmentioned.IS_HELD_OUT, must_match=False),
    )
