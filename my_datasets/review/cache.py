"""What reports have measured is kept in the user's cache folder. A dataset's own folder may be read-only."""

import contextlib
import hashlib
import json
import zipfile
from collections.abc import Collection, Mapping
from importlib import metadata
from pathlib import Path

import numpy as np
import platformdirs

from my_datasets import files
from my_datasets.errors import say
from my_datasets.files import Location
from my_datasets.review.tables import Comparisons, Tables
from my_datasets.stored.dataset import Stored

_UNREADABLE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)
_TEXTS = ("names", "labels", "words")
_ARRAYS = ("by_name", "cells", "objects", "mask_ids", "measures", "copies")


def _folder(path: Location) -> Path:
    """The versions of a dataset lie side by side, as they do in the data folder."""
    digest = hashlib.sha256(str(path.parent).encode(errors="surrogateescape")).hexdigest()[:16]
    return platformdirs.user_cache_path("my_datasets") / "reports" / digest / path.name


def forget(path: Location) -> None:
    files.remove_tree(_folder(path))


class ReportCache:
    """Whatever in it cannot be read is measured again."""

    def __init__(self, stored: Stored) -> None:
        self._contents = stored.contents
        self._folder = _folder(stored.path)
        self._name = f"tables-{metadata.version('my_datasets')}.npz"  # Another release may measure otherwise.
        self._is_writable = True

    def current(self) -> Tables | None:
        with contextlib.suppress(*_UNREADABLE), np.load(self._folder / self._name) as saved:
            if saved["contents"].item() == self._contents:
                return _tables_in(saved)
        return None

    def earlier(self) -> tuple[Tables, Comparisons] | None:
        """Returns the measurements of an earlier build, or else of another version."""
        for folder in [self._folder, *sorted(self._folder.parent.glob("*"), reverse=True)]:
            with contextlib.suppress(*_UNREADABLE), np.load(folder / self._name) as saved:
                return _tables_in(saved), Comparisons(saved["signatures"], saved["verdicts"])
        return None

    def keep(self, tables: Tables, comparisons: Comparisons) -> None:
        texts = json.dumps({name: getattr(tables, name) for name in _TEXTS}).encode()
        arrays = {name: getattr(tables, name) for name in _ARRAYS} | vars(comparisons)
        self._save(
            self._name, {"contents": np.array(self._contents), "texts": np.frombuffer(texts, np.uint8), **arrays}
        )

    def matches(self) -> dict[str, bool]:
        """Says of the pairs of pictures that were compared point by point whether they are copies."""
        with contextlib.suppress(*_UNREADABLE), np.load(self._folder / f"matches-{self._name}") as saved:
            return dict(zip(saved["pairs"].tolist(), saved["are_copies"].tolist(), strict=True))
        return {}

    def keep_matches(self, matches: Mapping[str, bool]) -> None:
        arrays = {"pairs": np.array(list(matches)), "are_copies": np.array(list(matches.values()))}
        self._save(f"matches-{self._name}", arrays)

    def previews(self, wanted: Collection[str]) -> dict[str, bytes]:
        with contextlib.suppress(*_UNREADABLE), np.load(self._folder / "previews.npz") as saved:
            data = saved["data"].tobytes()
            ends = saved["ends"].tolist()
            spans = zip(saved["names"].tolist(), [0, *ends], ends, strict=False)
            return {name: data[start:end] for name, start, end in spans if name in wanted}
        return {}

    def keep_previews(self, previews: Mapping[str, bytes]) -> None:
        arrays = {
            "names": np.array(list(previews)),
            "ends": np.cumsum([len(data) for data in previews.values()]),
            "data": np.frombuffer(b"".join(previews.values()), np.uint8),
        }
        self._save("previews.npz", arrays)

    def _save(self, name: str, arrays: files.Json) -> None:
        if not self._is_writable:
            return
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds small copies of the photos.
            with files.writing(self._folder / name) as draft:
                np.savez(draft, **arrays)
        except OSError as error:
            self._is_writable = False
            say(f"The measurements were not kept for the next report ({error}). XDG_CACHE_HOME says where they go.")


def _tables_in(saved: Mapping[str, np.ndarray]) -> Tables:
    texts = json.loads(saved["texts"].tobytes())
    arrays: files.Json = {name: saved[name] for name in _ARRAYS}
    return Tables(**texts, **arrays)
