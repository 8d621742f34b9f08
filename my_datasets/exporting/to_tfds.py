"""A built dataset packed for someone else, with nothing about this machine or the files that were left out."""

import json
import shlex
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from my_datasets.arguments import IGNORE
from my_datasets.errors import DataError
from my_datasets.example.columns import FILENAME, Storage
from my_datasets.example.verdicts import Outcome
from my_datasets.files import Json, with_texts, without_any_home
from my_datasets.options import Options, as_flags
from my_datasets.stored.dataset import Stored
from my_datasets.stored.description import DEFAULT_CONFIG_FILE
from my_datasets.stored.record import MANIFEST_NAME, RECORD_NAME, REUSE_NAME
from my_datasets.stored.sharing import discreet_reason

_STORED = (Outcome.KEPT, Outcome.CONVERTED)
_OF_THE_RESULT = ("size", "fit", "quality", "grey", "lossless", "strip_exif", "types", "classes", "folds")
_WHEN = (1980, 1, 1, 0, 0, 0)  # The same dataset gives the same bytes.


def _manifest_lines(stored: Stored) -> Iterator[bytes]:
    for row in stored.manifest():
        if row["outcome"] in _STORED:
            names = {key: without_any_home(row[key]) for key in ("path", "part_of", "key") if key in row}
            yield json.dumps(row | names | {"reason": discreet_reason(row)}).encode() + b"\n"


def _shared_record(stored: Stored, manifest_bytes: int) -> Json:
    """It is edited as it was written, so that it stays in the format of its release."""
    record: Json = json.loads((stored.path / RECORD_NAME).read_bytes())
    record |= {key: [] for key in ("sources", "fingerprint", "portable_fingerprint", "notes", "found")}
    record |= {"downloads": {}, "definition": "", "overrides": {}, "defined_options": {}, "pairing": ""}
    record.pop("reading", None)
    record["options"] = {name: value for name, value in record["options"].items() if name in _OF_THE_RESULT}
    record["outcomes"] = {outcome: count * (outcome in _STORED) for outcome, count in record["outcomes"].items()}
    if record.get("files"):
        record["files"].pop(REUSE_NAME, None)
        record["files"][MANIFEST_NAME] = manifest_bytes
    return record | {"is_shared": True, "is_sample": False}


def _flags_without(key: str, stored: Stored) -> str:
    """A build that is given one type forgets the others."""
    options = Options().updated({"types": stored.record.options.get("types")}).extended({"types": {key: IGNORE}})
    return shlex.join(as_flags("types", options.types))


def _require_no_homes(stored: Stored) -> None:
    keys = [key for key, column in stored.columns.items() if column.storage is Storage.TEXT]
    for _, values in stored.examples():
        for key in keys:
            if without_any_home(values[key]) == with_texts(values[key], str):
                continue
            way_on = "--force" if key == FILENAME else _flags_without(key, stored)
            raise DataError(
                f"'{key}' of {stored.path} shows a home folder, as in {values[key]}. If a builder's own code gives "
                f"such paths, make them relative. Run `my-datasets build {stored.reference} {way_on}`, "
                "and export it then."
            )


def _require_fit_to_share(stored: Stored) -> None:
    problem = f"is damaged: {damage}" if (damage := stored.damage()) else ""
    if stored.is_converted_copy:
        problem = "is a converted copy, which has no manifest"
    if not problem and stored.holds_metadata():
        problem = "was built by an earlier release, and its photos hold metadata such as positions"
    if problem:
        raise DataError(f"{stored.path} {problem}. Run `my-datasets build {stored.reference}`, and export it then.")


def write(stored: Stored, path: Path) -> int:
    """Writes a zip that unpacks into a data folder, and returns the number of examples."""
    _require_fit_to_share(stored)
    _require_no_homes(stored)
    record = stored.record
    folder = f"{record.reference}/{stored.version}"
    shards = {shard.path.name: shard.path for one in stored.file_formats for shard in stored.shards(one)}
    described = {name: stored.file(name) for name in stored.description_names() if name != MANIFEST_NAME}
    with zipfile.ZipFile(path, "w") as archive:

        def opened(name: str) -> IO[bytes]:
            return archive.open(zipfile.ZipInfo(name, _WHEN), "w", force_zip64=True)

        for name, file in sorted((shards | described).items()):
            with file.open("rb") as original, opened(f"{folder}/{name}") as member:
                shutil.copyfileobj(original, member, 1 << 20)
        with opened(f"{folder}/{MANIFEST_NAME}") as member:
            manifest_bytes = sum(map(member.write, _manifest_lines(stored)))
        with opened(f"{folder}/{RECORD_NAME}") as member:
            member.write(json.dumps(_shared_record(stored, manifest_bytes), indent=1).encode())
        if record.config:
            with opened(f"{record.name}/{DEFAULT_CONFIG_FILE}") as member:
                member.write(json.dumps({"default_config_name": record.config}).encode())
    return sum(record.splits.values())
