"""A `Spec` is the frozen, picklable description of one dataset."""

import dataclasses
import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from my_datasets.arguments import require
from my_datasets.errors import UsageError
from my_datasets.files import PathLike, as_path, bundled, is_url
from my_datasets.options import Options

Source = str | np.ndarray
SourceLike = PathLike | np.ndarray | Sequence[object]  # As users give one.
Roots = Sequence[tuple[str, str]]

FILE_FORMATS = ("tfrecord", "array_record", "parquet")
FIRST_VERSION = "1.0.0"
IN_MEMORY = "an array in memory"


class Kind(StrEnum):
    PHOTOS = "photos"
    UNPAIRED = "unpaired"
    PAIRED = "paired"


def as_kind(value: str | None) -> Kind | None:
    require("kind", str(value) if isinstance(value, Kind) else value, (None, *map(str, Kind)))
    return None if value is None else Kind(value)


def as_source(value: object) -> Source:
    """Returns a URL, an absolute path or an array."""
    if is_url(value):
        return str(value)
    if isinstance(value, str | os.PathLike):
        if not os.fspath(value):
            raise UsageError("The source is an empty string. Give a folder, a file or a URL.")
        return str(as_path(value))
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biuf":
            return array
    except ValueError:
        pass
    raise UsageError(f"A source is a path, a URL or an array of same-sized pictures, not this {type(value).__name__}.")


class Merged(tuple[Source, ...]):
    """These sources make one dataset. A plain tuple holds one source, or the two sides."""


def has_sides(sources: Sequence[Source]) -> bool:
    return len(sources) == 2 and not isinstance(sources, Merged)


def as_sources(source: object = None, a: object = None, b: object = None) -> tuple[Source, ...]:
    if (a is None) != (b is None) or (a is not None and source is not None):
        raise UsageError("Give either sources (--from), or both sides (--a and --b).")
    # A list of arrays is a stack of pictures.
    if isinstance(source, list | tuple) and any(isinstance(one, str | os.PathLike) for one in source):
        listed = tuple(map(as_source, source))
        return Merged(listed) if len(listed) > 1 else listed
    return tuple(as_source(one) for one in (source, a, b) if one is not None)


def short_names(locations: Sequence[str]) -> list[str]:
    """Returns a name for each of several sources: its last part, or as many as tell it from the others."""
    parts = [[part for part in re.split(r"[*?{]", location)[0].split("/") if part] or ["all"] for location in locations]
    names = []
    for number, own in enumerate(parts):
        others = parts[:number] + parts[number + 1 :]
        lengths = range(1, len(own) + 1)
        enough = next((n for n in lengths if all(other[-n:] != own[-n:] for other in others)), None)
        names.append("/".join(own[-enough:]) if enough else f"{own[-1]}~{number + 1}")
    return names


def source_name(source: Source) -> str:
    return source if isinstance(source, str) else IN_MEMORY


def array_digest(array: np.ndarray) -> str:
    digest = hashlib.sha256(f"{array.dtype}{array.shape}".encode())
    for part in array if array.ndim > 2 else [array]:  # In parts, so that a strided view is never copied whole.
        digest.update(np.ascontiguousarray(part).tobytes())
    return digest.hexdigest()


def check_name(name: str, where: str = "") -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]{0,99}", name):
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]+", "_", str(name)).lower().strip("_")[:90]
        better = words if words[:1].isalpha() else f"photos_{words}".rstrip("_")
        raise UsageError(
            f"{where}{name!r} cannot be a dataset name: TFDS needs a lower-case letter, then letters, digits or "
            f"underscores. Try '{better}'."
        )


@dataclass(frozen=True, eq=False)
class Spec:
    name: str
    sources: tuple[Source, ...] = ()  # One, the sides, or `Merged`. With none, TFDS's manual folder is used.
    kind: Kind | None = None  # None: detected from the layout.
    options: Options = dataclasses.field(default_factory=Options)
    version: str = FIRST_VERSION
    is_pinned: bool = False  # Its bare name means this version, and not the highest that is built.
    description: str = ""
    homepage: str = ""
    citation: str = ""
    license: str = ""
    checksums: Path | None = None  # Where the sizes and hashes of downloads are kept.
    lock: Path | None = None  # Where the lock of a registry entry is, if it has one.
    in_code: bool = False  # Defined by a program, so the command line does not know it.
    is_class: bool = False  # Defined by a builder class.
    config: str | None = None  # The name of a builder's config.
    code: str | None = None  # The class whose own methods make the examples.
    code_digest: str = ""
    reads_unseen: bool = False  # That code may find photos of which no survey knows.

    def __post_init__(self) -> None:
        check_name(self.name)
        object.__setattr__(self, "kind", as_kind(self.kind))
        if not isinstance(self.version, str) or not re.fullmatch(r"((0|[1-9]\d*)\.){2}(0|[1-9]\d*)", self.version):
            raise UsageError(f'version must be three numbers in quotes, such as "1.0.0", not {self.version!r}.')
        for key, text in self.about.items():
            if not isinstance(text, str):
                raise UsageError(f"{key} must be text, not {text!r}.")
        if self.kind == "photos" and has_sides(self.sources):
            raise UsageError(f"{self.name} is of kind 'photos', which takes one source (--from), not two sides.")

    @property
    def sample(self) -> Path | None:
        """Returns what to build from while the user has given no photos."""
        return bundled("dummy_data/cat_photos") if self.name == "cat_photos" else None

    @property
    def folder(self) -> str:
        """Returns the folder that it is built in, below the data folder."""
        return "/".join(filter(None, [self.name, self.config, self.version]))

    @property
    def about(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in ABOUT_KEYS}

    def digest(self, more_options: Mapping[str, object] | None = None) -> str:
        """Changes when the description is edited."""
        sources = [one if isinstance(one, str) else array_digest(one) for one in self.sources]
        described = [
            self.name,
            [sources] if isinstance(self.sources, Merged) else sources,
            self.kind,
            {**self.options.chosen(), **(more_options or {})},
            self.version,
            self.about,
        ]
        return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()


ABOUT_KEYS = ("description", "homepage", "citation", "license")
