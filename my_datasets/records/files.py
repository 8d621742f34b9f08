"""Which files a path means: one file, a glob, a folder or a TFDS directory."""

import glob
import re
from pathlib import Path

from my_datasets.errors import DataError
from my_datasets.paths import PathLike, as_path
from my_datasets.records import framing

_RECORD_NAME = re.compile(
    r"\.(tfrec(ords?)?|tfr|records?)(\.(gz|gzip|z|zz|zlib))?$|-\d{5}-of-\d{5}(\.gz)?$", re.IGNORECASE
)
_OTHER_FORMAT = re.compile(r"\.(array_record|parquet)-\d+-of-\d+$")


def holds_records(path: Path) -> bool:
    """By content; or by name, so that a damaged shard is an error and is never passed over."""
    if _OTHER_FORMAT.search(path.name):
        return False
    try:
        return bool(_RECORD_NAME.search(path.name)) or framing.is_record_file(path)
    except OSError:
        return False


def expand_glob(pattern: Path) -> list[Path]:
    # Folders that exist are taken as they are, even one named `trip [2020]`.
    base = next(parent for parent in pattern.parents if parent.is_dir())
    matches = glob.glob(str(pattern.relative_to(base)), root_dir=base, recursive=True)
    return sorted(base / match for match in matches if (base / match).is_file())


def find(location: PathLike) -> list[Path]:
    path = as_path(location)
    if path.is_dir():
        inside = [
            file
            for file in sorted(path.rglob("*"))
            if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
        files = [file for file in inside if holds_records(file)]
        if other := next((match[1] for file in inside if not files and (match := _OTHER_FORMAT.search(file.name))), ""):
            raise DataError(
                f"{path} holds {other} shards, not TFRecord files. Read it with tfds.data_source, "
                "or rebuild it with --file-format tfrecord."
            )
        if not files:
            raise DataError(f"{path} holds no TFRecord file. Give a file, a glob, or the folder that holds the shards.")
    else:
        files = [path] if path.exists() else expand_glob(path)
    if not files:
        raise DataError(f"{path} does not exist and matches no file. Check the path.")
    return files


def tfds_split(shard: Path) -> str | None:
    """The split of a shard that lies in a TFDS directory."""
    match = re.fullmatch(r"\w+-(\w+)\.tfrecord-\d+-of-\d+", shard.name)
    return match[1] if match and shard.with_name("dataset_info.json").exists() else None


def tfds_label_names(shard: Path, key: str) -> list[str]:
    names = shard.parent / f"{key.replace('/', '.')}.labels.txt"
    return [name for name in names.read_text("utf-8").split("\n") if name] if names.is_file() else []
