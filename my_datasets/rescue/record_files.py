"""The files that a path means: one file, a glob, a folder or a TFDS directory."""

import re

from my_datasets.errors import DataError, Refused
from my_datasets.files import Location, PathLike, Remote, as_path
from my_datasets.globs import Glob
from my_datasets.stored import framing

_RECORD_NAME = re.compile(
    r"\.(tfrec(ords?)?|tfr|records?)(\.(gz|gzip|z|zz|zlib))?$|-\d{5}-of-\d{5}(\.gz)?$", re.IGNORECASE
)
_OTHER_FORMAT = re.compile(r"\.(array_record|parquet)-\d+-of-\d+$")


def holds_records(path: Location) -> bool:
    """Goes by the content, or else by the name, so that a damaged shard is an error and is never passed over."""
    if _OTHER_FORMAT.search(path.name):
        return False
    try:
        return bool(_RECORD_NAME.search(path.name)) or framing.is_record_file(path)
    except (OSError, Refused):
        return False


def _files_below(folder: Location) -> list[Location]:
    if isinstance(folder, Remote):
        relative = [one.path for one in folder.walk()]
    else:
        relative = [file.relative_to(folder).as_posix() for file in sorted(folder.rglob("*")) if file.is_file()]
    return [folder / path for path in relative if not re.search(r"(^|/)\.", path)]


def _shards_in(folder: Location) -> list[Location]:
    inside = _files_below(folder)
    if shards := list(filter(holds_records, inside)):
        return shards
    for file in inside:
        if other_format := _OTHER_FORMAT.search(file.name):
            raise DataError(
                f"{folder} holds {other_format[1]} shards, not TFRecord files. Read it with tfds.data_source, "
                "or rebuild it with --file-format tfrecord."
            )
    raise DataError(f"{folder} holds no TFRecord file. Give a file, a glob, or the folder that holds the shards.")


def find(location: PathLike) -> list[Location]:
    path = as_path(location)
    if path.is_dir():
        return _shards_in(path)
    files = [path] if path.exists() else Glob.of(path).files()
    if not files:
        raise DataError(f"{path} does not exist and matches no file. Check the path.")
    return files


def tfds_split(shard: Location) -> str | None:
    """Returns the split of a shard that lies in a TFDS directory."""
    match = re.fullmatch(r"\w+-(\w+)(?:\.\w+)?\.tfrecord-\d+-of-\d+", shard.name)
    return match[1] if match and shard.with_name("dataset_info.json").exists() else None


def tfds_label_names(shard: Location, key: str) -> list[str]:
    names = shard.parent / f"{key.replace('/', '.')}.labels.txt"
    return [name for name in names.read_bytes().decode().split("\n") if name] if names.is_file() else []
