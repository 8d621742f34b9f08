"""This is the one vocabulary of splits, for folders, files, cells and the keys of arrays."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple


class Split(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"
    OTHER = "other"  # The source puts the photo in none of the three, so it becomes no example.


SPLITS = (Split.TRAIN, Split.VALIDATION, Split.TEST)

_TRAIN_AND_VALIDATION = "trainval"
_PLAIN_WORDS = {
    **dict.fromkeys(("train", "training", _TRAIN_AND_VALIDATION), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "minival"), Split.VALIDATION),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}
# In a path, these name a split only where another path names train.
_WEAK_WORDS = dict.fromkeys(("dev", "eval", "evaluation"), Split.VALIDATION)
_WORDS = _PLAIN_WORDS | _WEAK_WORDS
_ALSO_CLASSES = ("train", "training", "valid")
_FILLERS = ("set", "sets", "data", "dataset", "split", "dir", "folder")

_PLAIN = "|".join(_PLAIN_WORDS)
SPLIT_WORD = re.compile("|".join(sorted(_PLAIN_WORDS, key=len, reverse=True)), re.IGNORECASE)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]")
_RUN_TOGETHER = re.compile(rf"([xy])?({_PLAIN})({'|'.join(_FILLERS)}|images|imgs|[xy])?", re.IGNORECASE)
_WITH_LETTER = re.compile(rf"({_PLAIN})[ _-]?([a-z])", re.IGNORECASE)


class NamedSplit(NamedTuple):
    """A name such as `seg_train` gives a split, and the rest of it may say something else."""

    split: Split
    rest: str  # In lower case, and without words such as `set`.
    is_weak: bool


def _plain(name: str) -> str:
    """Writes full-width letters as ordinary ones."""
    return unicodedata.normalize("NFKC", name)


def split_called(word: str) -> Split | None:
    """Returns the split that a cell or a key names outright."""
    return _WORDS.get(_plain(word).strip().lower())


def split_at_the_start(name: str) -> Split | None:
    """Returns the split whose word a name begins with, as `evaluate` does. `val` and `dev` begin too many others."""
    plain = _plain(name).lower()
    return next((split for word, split in _WORDS.items() if len(word) > 3 and plain.startswith(word)), None)


def is_split_folder(name: str) -> bool:
    """Says whether a folder of this name is a split, whatever lies beside it."""
    return _plain(name).lower() in _PLAIN_WORDS


def may_be_a_class(name: str) -> bool:
    """Says whether a split's word also names a kind of thing, as `train` does beside `bus`."""
    return _plain(name).lower() in _ALSO_CLASSES


def adds_to_other_lists(name: str) -> bool:
    """Says whether a list of this name repeats the photos of train and validation."""
    return _TRAIN_AND_VALIDATION in name.lower()


def split_and_letter(name: str) -> tuple[Split, str] | None:
    """Reads a name such as `trainC`."""
    found = _WITH_LETTER.fullmatch(_plain(name))
    return (_WORDS[found[1].lower()], found[2].upper()) if found else None


def split_and_side(name: str) -> tuple[Split, str] | None:
    """Reads a name such as `trainA`."""
    found = split_and_letter(name)
    return found if found and found[1] in "AB" else None


@functools.lru_cache(maxsize=4096)
def split_name(name: str) -> NamedSplit | None:
    """Reads the name of one file or folder. It gives None unless its words name exactly one split."""
    name = _plain(name)
    together = _RUN_TOGETHER.fullmatch(name)
    spelt = filter(None, together.groups()) if together else _WORD.findall(name)
    words = [word.lower() for word in spelt]
    named = [word for word in words if word in _PLAIN_WORDS] or [word for word in words if word in _WEAK_WORDS]
    splits = {_WORDS[word] for word in named}
    if len(splits) != 1:
        return None
    rest = [word for word in words if word not in named and word not in _FILLERS]
    return NamedSplit(splits.pop(), "_".join(rest), named[0] in _WEAK_WORDS)


def split_in(path: str, trusts_weak_words: bool = False) -> Split | None:
    """Returns the split that the last name of a path speaks of, or else that of its nearest folder."""
    for name in reversed(path.split("/")):
        found = split_name(name)
        if found and (trusts_weak_words or not found.is_weak):
            return found.split
    return None


def splits_in(paths: Iterable[str]) -> dict[str, Split | None]:
    """Returns the split of each path. `dev` is one only beside `train`."""
    distinct = dict.fromkeys(paths)
    has_train = any(split_in(path) is Split.TRAIN for path in distinct)
    return {path: split_in(path, trusts_weak_words=has_train) for path in distinct}


def is_held_out(stored_split: str) -> bool:
    """Says whether a split of a built dataset, such as `testA`, is not one to train on."""
    return split_in(stored_split, trusts_weak_words=True) in (Split.VALIDATION, Split.TEST)
