"""What goes to someone else names no file but the dataset's pictures."""

import re

from my_datasets.files import Json, without_home
from my_datasets.photos.formats import PHOTO_SUFFIXES, UNSUPPORTED_SUFFIXES

_SUFFIX = re.compile(r"(?<=[\w)*])\.([a-z]\w{0,7})\b", re.IGNORECASE)


def is_a_picture(path: str) -> bool:
    return path.rpartition(".")[2].lower() in PHOTO_SUFFIXES | UNSUPPORTED_SUFFIXES


def names_other_files(text: str) -> bool:
    return not all(map(is_a_picture, _SUFFIX.findall(text)))


def discreet_reason(row: Json) -> str:
    """Returns the reason of a manifest's line, without the clauses that name a file of labels."""
    clauses = ["its labels have a fault" if names_other_files(one) else one for one in row["reason"].split("; ")]
    return without_home("; ".join(dict.fromkeys(clauses)))
