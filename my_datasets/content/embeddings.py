"""Pictures become embeddings. Those of encoded pictures are kept in the user's cache folder."""

import contextlib
import functools
import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import cv2
import numpy as np
import platformdirs

from my_datasets.content.weights import SIDE, Weights
from my_datasets.errors import say
from my_datasets.files import PathLike
from my_datasets.parallel import ordered_map
from my_datasets.photos import decode

if TYPE_CHECKING:
    from my_datasets.content.network import Network

_TABLE = "CREATE TABLE IF NOT EXISTS embeddings (content BLOB PRIMARY KEY, embedding BLOB)"


def squashed(pixels: np.ndarray) -> np.ndarray:
    """Brings RGB pixels to the model's size, one axis at a time, since one may shrink while the other grows."""
    height, width = pixels.shape[:2]
    across = cv2.resize(pixels, (SIDE, height), interpolation=cv2.INTER_AREA if width > SIDE else cv2.INTER_CUBIC)
    return cv2.resize(across, (SIDE, SIDE), interpolation=cv2.INTER_AREA if height > SIDE else cv2.INTER_CUBIC)


class _Cache:
    """It goes by a picture's bytes, so it serves every dataset. A cache that fails is done without."""

    def __init__(self, model_digest: str) -> None:
        self._file = platformdirs.user_cache_path("my_datasets") / f"embeddings-{model_digest[:16]}-{SIDE}.sqlite"
        self._connection: sqlite3.Connection | None = None
        with self._giving_up():
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self._file, timeout=60, isolation_level=None)
            self._connection.execute("PRAGMA synchronous = OFF")
            self._connection.execute(_TABLE)

    @contextlib.contextmanager
    def _giving_up(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self.close()
            say(f"The embeddings are not kept in {self._file} ({error}). Delete it, or set XDG_CACHE_HOME.")

    def get(self, content: bytes) -> np.ndarray | None:
        with self._giving_up():
            query = "SELECT embedding FROM embeddings WHERE content = ?"
            if self._connection and (row := self._connection.execute(query, [content]).fetchone()):
                return np.frombuffer(row[0], np.float32)
        return None

    def put(self, content: bytes, embedding: np.ndarray) -> None:
        with self._giving_up():
            if self._connection:
                self._connection.execute("REPLACE INTO embeddings VALUES (?, ?)", [content, embedding.tobytes()])

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


class Embedder:
    """The model is fetched and loaded only once a picture needs it."""

    def __init__(self, model: PathLike | None) -> None:
        self._weights = Weights(model)

    @functools.cached_property
    def _network(self) -> "Network":
        folder = self._weights.folder()
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # Or it reports that there is no GPU as an error.
        from my_datasets.content.network import Network

        return Network(folder)

    def of_pixels(self, pictures: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Takes RGB pictures of any size in uint8."""

        def embedded(task: tuple["Network", np.ndarray]) -> np.ndarray:
            network, pixels = task
            return network(squashed(pixels))

        return _side_by_side(embedded, ((self._network, pixels) for pixels in pictures))

    def of_encoded(self, pictures: Iterable[bytes]) -> Iterator[np.ndarray]:
        """Takes pictures as a dataset stores them."""
        with contextlib.closing(_Cache(self._weights.digest)) as cache:

            def task_for(data: bytes) -> tuple[bytes, Callable[[], np.ndarray]]:
                content = hashlib.sha256(data).digest()[:16]
                known = cache.get(content)
                if known is not None:
                    return b"", lambda: known
                network = self._network
                return content, lambda: network(squashed(decode.small_pixels(data, SIDE)))

            for new, embedding in _side_by_side(lambda task: (task[0], task[1]()), map(task_for, pictures)):
                if new:
                    cache.put(new, embedding)
                yield embedding


# A picture for each thread is faster than a batch for all of them.
_side_by_side = functools.partial(ordered_map, weigh=lambda _: 0, most=2)
