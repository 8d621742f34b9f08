"""What builds have put inside a source is no part of it.

The rules are the same on a disk and in a bucket.
"""

import re
from collections.abc import Collection

from my_datasets.stored.record import INFO_NAME, LOCK_NAME, RECORD_NAME, RETIRED, STAGING, TAG

_BESIDE_BUILDS = (LOCK_NAME, "checksums.tsv")
_TAGGED = re.compile(rf"\.{TAG}")


def holds_builds(folder: str, names: Collection[str]) -> bool:
    """`folder` is the path below the source, and `names` are those directly in it."""
    return bool(folder) and LOCK_NAME in names


def is_beside_builds(name: str) -> bool:
    return name in _BESIDE_BUILDS or name.startswith((STAGING, RETIRED))


def is_output(folder: str, names: Collection[str], parent_holds_builds: bool, in_data_dir: str | None) -> bool:
    """Says whether a folder is a built version, or TFDS's downloads.

    `in_data_dir` is its path below the data folder, if it is there.
    """
    is_top = "/" not in folder
    if in_data_dir == "downloads":
        return not is_top or "manual" in names or "extracted" in names
    if is_top:  # A version directly below the source is that source's records.
        return False
    if RECORD_NAME in names and parent_holds_builds:
        return True
    if in_data_dir is None and RECORD_NAME not in names:
        return False
    was_built_in_a_bucket = any(map(_TAGGED.search, names))
    return was_built_in_a_bucket or (in_data_dir is not None and INFO_NAME in names)
