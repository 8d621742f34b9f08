"""Are the label files accounted for? They need not be in a format that we know."""

import contextlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from my_datasets.arguments import LIST_TYPES
from my_datasets.conventions.endings import common_endings, spread
from my_datasets.conventions.names import (
    form_of,
    hints_at_labels,
    is_class_list,
    is_mask_key,
    is_no_label,
    is_submission,
    likely_label,
    names_a_caption,
    names_a_label,
    position_keys,
    speaks_of_labels,
)
from my_datasets.conventions.splits import SPLIT_WORD, Split, split_called, split_in
from my_datasets.detection import label_ways, tables
from my_datasets.detection.case import AS_READ, Case, found_tables, unread_files
from my_datasets.detection.reading import doubt, ignoring
from my_datasets.errors import DataError, UsageError, Way, first_few
from my_datasets.example.columns import FieldType, target_key
from my_datasets.globs import escaped
from my_datasets.labels import box_table, neighbours
from my_datasets.labels.label_file import LabelFile
from my_datasets.labels.name_index import Name
from my_datasets.labels.sidecars import stem_of
from my_datasets.labels.tables import moments
from my_datasets.photos.formats import has_picture_suffix
from my_datasets.planning.classes import labels_in
from my_datasets.planning.sample import Sample
from my_datasets.sources.video import is_video

_FILES_LOOKED_AT = 24
_NAMES_LOOKED_AT = 200
_BYTES_LOOKED_AT = 256 << 10
_LEAST_LINES = 6  # With fewer photos, any file may have a line for each by chance.
_KINDS_OF_LABELS = ("txt", "xml", "json", "csv")
_TRACKS = re.compile(r"<track |<mode>interpolation|\A\d+,-?\d+(,-?[\d.]+){5,8}\s")  # CVAT's, and MOT's.
_CELL = re.compile(r"[^\t,;|\"'<>={}\[\]]+")
_BY_CHANCE = re.compile(r"(?![1-9]\d{5,}$)[\d.]+|.{,2}")
_HASH = re.compile(r"(?i)\b[0-9a-f]{32,128}\b")
_ADVICE = "Export objects as COCO, Pascal VOC, YOLO or LabelMe, masks as PNG files, and other labels as a table."


def _cause(file: LabelFile) -> str:
    look = neighbours.resemblance(file)
    return f"It looks like {look}, which cannot be read. {_ADVICE}" if look else "Choose what to build."


def _json_keys(file: LabelFile) -> list[str]:
    return re.findall(r'"(\w+)"\s*:', file.head())


def _has_keys_of_labels(file: LabelFile) -> bool:
    keys = _json_keys(file)
    is_named_so = any(names_a_label(key) or likely_label([key]) or speaks_of_labels(f"{key}.") for key in keys)
    return bool(is_named_so or position_keys(keys) or neighbours.resemblance(file))


def _is_a_photos_own_metadata(file: LabelFile, case: Case) -> bool:
    """Photo services and scrapers leave JSON beside each photo. It is a label only if its keys say so."""
    if file.kind != "json" or file.file.folder not in case.layout.paths:
        return False
    keys = _json_keys(file)
    has_a_caption = any(map(names_a_caption, keys)) and not case.has_a_target
    return not (has_a_caption or position_keys(keys) or any(map(names_a_label, keys)) or neighbours.resemblance(file))


def _mirrors(files: Sequence[LabelFile], case: Case) -> bool:
    """Says whether a set of files has one for most pictures, named as it is but for a constant part."""
    if 2 * len(files) <= case.trained_on_count:
        return False
    stems = [stem_of(posixpath.splitext(file.name)[0]) for file in spread(files, _NAMES_LOOKED_AT)]
    photos = {stem_of(file.path) for file in case.pictures}
    numbers = {re.sub(r"\D", "", stem).lstrip("0") for stem in photos}
    by_name = (sum(stem.removesuffix(ending) in photos for stem in stems) for ending in common_endings(stems))
    by_number = sum(re.sub(r"\D", "", stem).lstrip("0") in numbers for stem in stems if not stem.isalpha())
    return 2 * max(by_name) > len(stems) or (len(files) >= _LEAST_LINES and 2 * by_number > len(stems))


def _no_set_is_unread(unread: Sequence[LabelFile], case: Case) -> list[LabelFile]:
    """Returns the files that are in no set with one for each picture."""
    sets = defaultdict(list)
    for file in unread:
        sets[file.file.suffix].append(file)
    single = []
    for suffix, files in sorted(sets.items()):
        if not _mirrors(files, case):
            single += files
        elif not _is_a_photos_own_metadata(files[0], case):
            example = sorted(files, key=lambda file: file.path)[len(files) // 2]
            folder = posixpath.commonpath([file.file.folder for file in files])
            name = f"*.{suffix}" if suffix else "*"
            glob = posixpath.join("/", escaped(folder), "**", name)
            raise doubt(
                f"{posixpath.join(example.root, folder, name)} has a file for each photo, such as "
                f"{example.path}, and would not be used. {_cause(example)}",
                *label_ways.as_texts(files, case),
                Way(f"Without {posixpath.join(folder, name)}", ignoring(glob), drops_labels=True),
            )
    return single


class _Text(NamedTuple):
    """What the start of a file says."""

    lines: list[str]
    scale: float  # How many times larger the whole file is.
    named: dict[str, str]  # Each name of a photo in it, with what else its line says.


def _first_lines(file: LabelFile, case: Case) -> tuple[list[str], float]:
    if file.file.suffix in ("xlsx", "parquet"):
        with contextlib.suppress(DataError, UsageError):
            table, scale = tables.start_of(file, case.label_files)
            return ["\t".join(map(str, row.values.values())) for row in table.rows], scale
    data = file.data(_BYTES_LOOKED_AT)
    text = data.decode(errors="ignore").replace("\0", "").lstrip("\ufeff")
    return list(filter(None, map(str.strip, text.splitlines()))), file.file.size / max(len(data), 1)


def _read(file: LabelFile, case: Case) -> _Text:
    lines, scale = _first_lines(file, case)
    knows = case.files.index.knows
    is_text = all(map(_is_text, lines))
    may_start_with_ids = file.kind == "csv" and speaks_of_labels(file.name) and not case.has_a_target
    named: dict[str, str] = {}
    for line in lines:
        cells = [cell.strip() for cell in _CELL.findall(line) if cell.strip()]
        cells = [word for cell in cells for word in ([cell] if knows(cell) else re.split(r"[\s:]+", cell))]
        # A short number or a few letters may name a photo by chance, unless they are a line of a list.
        is_alone = is_text and len(cells) == 1
        names = [one for one in cells if (is_alone or not _BY_CHANCE.fullmatch(one)) and knows(one)]
        if may_start_with_ids and not names:
            names = list(filter(knows, cells[:1]))
        rest = [
            cell for number, cell in enumerate(cells) if cell not in names and not (number == 0 and cell.isdecimal())
        ]
        named |= dict.fromkeys(names, " ".join(rest))
    return _Text(lines, scale, named)


def _says_nothing_new(file: LabelFile, text: _Text, case: Case) -> bool:
    """A list of the files, of their hashes, or of the classes and splits that they have anyway is no label."""
    if 2 * sum(_HASH.search(rest) is not None for rest in text.named.values()) > len(text.named):
        return all(len(rest.split()) <= 2 for rest in text.named.values())
    if not any(text.named.values()) and len(text.lines) > 1:
        is_all = len(text.named) * text.scale >= 0.9 * len(case.samples) and split_in(file.name) is Split.TRAIN
        return is_all or not SPLIT_WORD.search(file.name) or len({sample.split for sample in case.samples}) > 1
    if speaks_of_labels(file.name) and not case.has_a_target:
        return False
    if file.kind == "json" and _has_keys_of_labels(file):  # Its labels need not stand on the lines of the names.
        return False
    return len(text.lines) > 1 and _follows_from_class_and_split(file, text, case)


def _follows_from_class_and_split(file: LabelFile, text: _Text, case: Case) -> bool:
    sample_of: dict[object, Sample] = {sample.file: sample for sample in case.samples}
    matches = case.files.index.find([Name(name, file.location) for name in text.named])
    said = defaultdict(set)
    for rest, match in zip(text.named.values(), matches, strict=True):
        if match.photos and (sample := sample_of.get(case.files.pictures[match.photos[0]])):
            said[str(sample.values.get("label")), sample.split].add(rest)
    return all(len(rests) == 1 for rests in said.values())


def _is_text(line: str) -> bool:
    return line.replace("\t", "").isprintable()


def _has_a_line_for_each(file: LabelFile, text: _Text, case: Case) -> bool:
    count = len(case.pictures)
    if shape := re.match(r".?NUMPY.*?'shape': \((\d+),", file.head(), re.DOTALL):
        return count >= _LEAST_LINES and int(shape[1]) == count
    widths = {len(re.split(r"[\s,;:]+", line)) for line in text.lines[1:-1]}
    if min(count, len(text.lines)) < _LEAST_LINES or len(widths) != 1 or not all(map(_is_text, text.lines)):
        return False
    may_list_classes = is_class_list(file.name) or (case.has_a_target and widths == {1})
    if may_list_classes and len(set(text.lines)) == len(text.lines):
        return False
    if text.scale > 1:
        return abs(len(text.lines) * text.scale / count - 1) < 0.1
    # Several views of one thing may share its number, and so its line.
    numbers = {found[0] for one in case.pictures if (found := re.match(r"\d+", stem_of(one.path)))}
    counts = [count, len(numbers)]
    if widths != {1} and (split := split_in(file.name)):
        counts.append(sum(sample.split is split for sample in case.samples))
    # There may be a header, and rows of a few photos that are gone.
    return any(0 <= len(text.lines) - own <= 1 + own // 50 for own in counts if own >= _LEAST_LINES)


def _names_most_in_part(text: _Text, case: Case) -> bool:
    """A table may know a photo by a longer name than its file has, or by one that several views of a thing share."""
    whole = "\n".join(text.lines)
    cells = {cell.strip() for cell in _CELL.findall(whole.replace("\n", ","))}
    stems = [stem_of(sample.name) for sample in spread(case.samples, _NAMES_LOOKED_AT)]
    starts = [re.sub(r"[_\-. ][^_\-. ]*$", "", stem) for stem in stems]
    telling = {name for name in (*stems, *starts) if len(name) > 2 and not name.isalpha() and not name.isdecimal()}
    named = {stem for stem in stems if stem in telling and stem in whole} | (telling & cells)
    count = sum(stem in named or start in named for stem, start in zip(stems, starts, strict=True))
    return 2 * count * text.scale > len(stems) and len(named) >= _LEAST_LINES


def _labels_the_folders(file: LabelFile, case: Case) -> bool:
    """Numbered folders may be cases, such as patients, to which a table gives a few classes."""
    are_numbered = len({form_of(str(label)) for label in case.labels}) == 1
    if file.kind != "csv" or len(case.labels) < _LEAST_LINES or not (are_numbered and case.has_folders_as_classes):
        return False
    with contextlib.suppress(DataError, UsageError):
        table = tables.start_of(file, case.label_files)[0]
        cells = [{str(row.values.get(key)) for row in table.rows} for key in table.columns]
        names_most = any(2 * len(own & case.labels) > len(case.labels) for own in cells)
        return names_most and any(1 < len(own) <= len(table.rows) / 2 for own in cells)
    return False


def _alike(files: Iterable[LabelFile]) -> dict[LabelFile, list[LabelFile]]:
    """Returns, for each file, those that differ from it only in their folder or in a split's word."""
    by_name = defaultdict(list)
    for file in files:
        is_only_a_split = split_called(file.name.partition(".")[0]) is not None
        by_name[f".{file.file.suffix}" if is_only_a_split else SPLIT_WORD.sub("", file.name)].append(file)
    return {file: own for own in by_name.values() for file in own}


def _how_it_is_about_the_photos(file: LabelFile, alike_count: int, case: Case) -> str:
    text = _read(file, case)
    named_count = len(text.named) * text.scale * alike_count
    is_a_list = SPLIT_WORD.search(file.name) and 2 * len(text.named) > len(text.lines)
    if 2 * named_count > case.trained_on_count or is_a_list:
        return (
            "" if _says_nothing_new(file, text, case) else "lists photos" if is_a_list else "names most of the photos"
        )
    if not case.has_a_target and _names_most_in_part(text, case):
        return "names most of the photos"
    if _labels_the_folders(file, case):
        return "names most of the folders"
    if text.named and neighbours.resemblance(file):
        return "names photos"
    if _has_a_line_for_each(file, text, case):
        return "has a line for each photo"
    is_binary = file.kind not in ("txt", "csv", "yaml", "json", "xml")
    return "is named as labels" if is_binary and hints_at_labels(file.name) and not case.has_a_target else ""


def _no_file_is_unread(files: Sequence[LabelFile], case: Case) -> None:
    likeliest = sorted(files, key=lambda file: (not hints_at_labels(file.name), -file.file.size))[:_FILES_LOOKED_AT]
    alike_of = _alike(files)
    hows = {file: _how_it_is_about_the_photos(file, len(alike_of[file]), case) for file in likeliest}
    about = {file: how for file, how in hows.items() if how}
    options = case.given.options
    has_chosen_splits = options.test_fraction or options.validation_fraction or options.split_column
    lists = [file for file, how in about.items() if how == "lists photos"]
    if has_chosen_splits or options.keys_of_types(*LIST_TYPES):
        about, lists = (
            {file: how for file, how in about.items() if file not in lists or any(_read(file, case).named.values())},
            [],
        )
    if not about:
        return
    first = next(iter(about))
    alike = list(dict.fromkeys([first, *alike_of[first]]))
    paths = first_few(sorted(file.location if file is first else file.path for file in about), 6)
    how = about[first] if len(about) == 1 else "are about the photos"
    cause = "Choose what to build." if first.kind == "txt" else _cause(first)
    raise doubt(
        f"{paths} {how}, and would not be used. {cause}",
        *label_ways.as_lists([file for file in lists if not any(_read(file, case).named.values())]),
        *label_ways.as_tables(alike, case),
        label_ways.without_files(*dict.fromkeys([*about, *alike]))._replace(drops_labels=True),
    )


def _no_table_gives_only_splits(case: Case) -> None:
    options = case.given.options
    if case.has_a_target or case.has_labels_from_files or options.declared or options.ignores("label"):
        return
    found = found_tables(case.files, case.given, case.reading)
    if found and (ways := list(label_ways.as_tables(found, case))):
        raise doubt(
            f"{found[0].location} names the photos, and no column of it would be their label. Choose what to build.",
            *ways,
            AS_READ,
        )


def _no_labels_are_mere_text(case: Case) -> None:
    key = target_key(case.part.columns)
    if key is None or case.part.columns[key].type is not FieldType.TEXT or key in case.given.options.declared:
        return
    texts = [str(text) for text in labels_in(spread(case.samples, _NAMES_LOOKED_AT), key) if text]
    words = re.findall(r"\w[\w.]*", " ".join(texts))
    if 2 * sum(word.replace(".", "").isdecimal() for word in words) > len(words):
        raise doubt(
            f"'{key}' in {case.listing.name} holds mostly numbers, such as {texts[0][:40]!r}, and would be stored as "
            f"mere text. {_ADVICE}",
            Way("To store it as text", {"types": [f"{key}=text"]}),
        )


def _no_frames_have_labels_in_vain(case: Case) -> None:
    """Tools number the files of frames from 0 or from 1, and only the user knows which."""
    stems = {file.path.rpartition("/")[2].rpartition(".")[0] for file in case.pictures if is_video(file)}
    if not stems:
        return

    def is_about_frames(file: LabelFile) -> bool:
        numbered = re.fullmatch(r"(.*?)[_\- .]?(frame)?[_\-]?\d+\.(txt|xml|json)", file.name, re.IGNORECASE)
        if numbered and file.name.rpartition(".")[0] not in stems:
            return numbered[1] in stems or not numbered[1]
        headers = re.split(r"[,;\t]", file.head().partition("\n")[0]) if file.kind == "csv" else []
        return bool(_TRACKS.search(file.head())) or any(one.is_in_frames for one in moments.by_headers(headers))

    files = [file for file in unread_files(case.files) if file.kind in _KINDS_OF_LABELS and is_about_frames(file)]
    if files:
        sheets = [file for file in files if file.kind == "csv"]
        what, option = ("boxes", "annotations") if any(map(box_table.claims, sheets[:1])) else ("labels", "labels")
        globs = {re.sub(r"\d+(?=\.\w+$)", "*", f"/{escaped(file.path)}") for file in files}
        raise doubt(
            f"{case.listing.name} has labels for the frames of its videos, which would not be used: "
            f"{first_few(sorted(file.path for file in files), 3)}. Export the frames as pictures with them, or write "
            "one table with the columns video, frame, label and any of a box, whose frames count from 0.",
            *(Way(f"For the {what} in {table.path}", {option: table.location}) for table in sheets[:1]),
            Way("Without those labels", ignoring(*sorted(globs))),
        )


def are_accounted_for(case: Case) -> None:
    _no_frames_have_labels_in_vain(case)
    options = case.given.options
    if options.has_objects or options.labels:
        return
    has_masks = any(column.type is FieldType.MASK for column in case.part.columns.values())
    unread = [
        file
        for file in unread_files(case.files)
        if not (is_no_label(file.name) or is_submission(file.name) or has_picture_suffix(file.name))
        if not (has_masks and is_mask_key(file.name))
    ]
    _no_file_is_unread(_no_set_is_unread(unread, case), case)
    _no_table_gives_only_splits(case)
    _no_labels_are_mere_text(case)
