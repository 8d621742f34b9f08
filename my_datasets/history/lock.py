"""A lock is a dataset's snapshot as a file of text, for a team to commit."""

import json
from pathlib import Path

from my_datasets.errors import DataError
from my_datasets.files import Json, decode_text, writing
from my_datasets.history.entries import Entry
from my_datasets.history.snapshot import Snapshot
from my_datasets.options import Options, Shapes

_FORMAT_VERSION = 1


def _held_options(options: Options) -> dict[str, object]:
    """Those that say whether the splits and the ids of masks still hold. None is a path."""
    held = _given(options)
    return held | ({"mask_classes": options.mask_classes} if isinstance(options.mask_classes, tuple) else {})


def write(path: Path, snapshot: Snapshot) -> None:
    header = [("format", str(_FORMAT_VERSION)), ("id", snapshot.id)]
    header.append(
        ("options", json.dumps({name: one for name, one in _held_options(snapshot.options).items() if one != ()}))
    )
    header += [("classes", json.dumps({key: names}, ensure_ascii=False)) for key, names in snapshot.classes.items()]
    lines = [*(f"# {key}\t{value}" for key, value in header), "# " + "\t".join(Entry._fields), *snapshot.lines]
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing(path, is_durable=True) as draft:
        draft.write_bytes("".join(f"{line}\n" for line in lines).encode())


def read(path: Path | None) -> Snapshot | None:
    if path is None or not path.is_file():
        return None
    header: Json = {}
    classes: dict[str, tuple[str, ...]] = {}
    lines = []
    fix = "Take it from git again, or delete it and run `my-datasets lock` for this dataset."
    for number, line in enumerate(decode_text(path.read_bytes(), str(path))[0].splitlines(), 1):
        key, _, value = line.removeprefix("# ").partition("\t")
        try:
            if line.startswith("# classes\t"):
                classes |= {key: tuple(names) for key, names in json.loads(value).items()}
            elif line.startswith("#"):
                header[key] = json.loads(value) if key in ("options", "format") else value
            elif line.strip():
                lines.append(Entry.parse(line).as_line())
        except ValueError as error:
            raise DataError(f"{path}, line {number}, is damaged, as by a conflict in a merge. {fix}") from error
    if not {"format", "id", "options"} <= header.keys():
        raise DataError(f"{path} has lost its first lines. {fix}")
    if header["format"] > _FORMAT_VERSION:
        raise DataError(f"{path} is from a later release. Upgrade my_datasets.")
    options = Options().updated(header["options"])
    return Snapshot(lambda: sorted(lines), classes, options, given=_given(options), id=header["id"])


def _given(options: Options) -> dict[str, object]:
    return options.chosen(Shapes.SPLITS, Shapes.PICTURES)


def comparable(snapshot: Snapshot) -> Snapshot:
    """Returns a build's snapshot with only the options that a lock knows."""
    return Snapshot(snapshot.read_lines, snapshot.classes, snapshot.options, _given(snapshot.options), id=snapshot.id)
