"""The built folder for a name, with any config and version."""

import fnmatch
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from my_datasets.errors import DataError, UsageError
from my_datasets.files import Location, PathLike, as_path
from my_datasets.spec import Spec
from my_datasets.stored.dataset import Stored, builds_of, built_versions
from my_datasets.stored.description import DEFAULT_CONFIG_FILE

_VERSION = re.compile(r"((0|[1-9]\d*|\*)\.){2}(0|[1-9]\d*|\*)")
_LATEST = "experimental_latest"  # TFDS's word for the highest version.


@dataclass(frozen=True)
class Reference:
    """This is a dataset as TFDS names it: `name/config:version`."""

    name: str
    config: str | None = None
    version: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Reference":
        rest, _, version = str(text).partition(":")
        name, _, config = rest.partition("/")
        is_sound = name and (not config or re.fullmatch(r"\w[\w.-]*", config))
        is_sound = is_sound and re.match(rf"$|v?[\d*]|{_LATEST}$", version)  # TFDS also has namespace:name.
        return cls(name, config or None, version or None) if is_sound else cls(str(text))

    def __post_init__(self) -> None:
        if self.version not in (None, _LATEST) and not _VERSION.fullmatch(str(self.version)):
            raise UsageError(f"A version is three numbers, such as 2.0.0, with * for any. {self.version!r} is none.")

    def fits(self, version: str) -> bool:
        return self.version in (None, _LATEST) or fnmatch.fnmatch(version, str(self.version))

    @property
    def exact_version(self) -> str | None:
        return None if self.version == _LATEST or "*" in (self.version or "") else self.version

    def __str__(self) -> str:
        return self.name + (f"/{self.config}" if self.config else "") + (f":{self.version}" if self.version else "")


def _fitting(reference: Reference, root: Location) -> list[Location]:
    """Returns the versions that fit, of the given config or else the default one. The highest comes last."""
    folder = root / reference.name
    config = reference.config
    if config is None and (folder / DEFAULT_CONFIG_FILE).exists():
        config = json.loads((folder / DEFAULT_CONFIG_FILE).read_bytes()).get("default_config_name")
    return [path for path in built_versions(folder / config if config else folder) if reference.fits(path.name)]


def latest(reference: Reference, root: Location) -> Stored | None:
    fitting = _fitting(reference, root)
    return Stored.at(fitting[-1]) if fitting else None


def root_among(known: Sequence[PathLike], reference: Reference | None) -> Location:
    """Returns the data folder that holds the dataset, or else the first."""
    roots = list(dict.fromkeys(map(as_path, known)))
    if reference is None or len(roots) == 1:
        return roots[0]

    holders = {os.path.realpath(str(root)): root for root in reversed(roots) if _fitting(reference, root)}
    if len(holders) > 1:
        places = " and ".join(sorted(map(str, holders.values())))
        raise DataError(f"{reference} is in more than one data folder: {places}. Give data_dir, or remove one.")
    with_other_versions = (root for root in roots if builds_of(root / reference.name))
    return next(iter(holders.values()), None) or next(with_other_versions, roots[0])


def version_meant(spec: Spec, requested: str | None, root: Location) -> str:
    """Returns the version that is asked for; or else the pinned one; or else the highest that is built."""
    reference = Reference(spec.name, version=requested or (spec.version if spec.is_pinned else None))
    if reference.exact_version:
        return reference.exact_version
    if fitting := [path.name for path in built_versions(root / spec.name) if reference.fits(path.name)]:
        return fitting[-1]
    if reference.fits(spec.version):
        return spec.version
    raise not_built(reference, root)


def not_built(reference: Reference, root: Location) -> DataError:
    versions = [path.name for path in _fitting(Reference(reference.name, reference.config), root)]
    there = f" The versions there are {', '.join(versions)}." if versions else ""
    to_build = Reference(reference.name, reference.config, reference.exact_version)
    return DataError(
        f"{reference} is not built in {root}.{there} Run `my-datasets build {to_build}`, or give its --data-dir."
    )
