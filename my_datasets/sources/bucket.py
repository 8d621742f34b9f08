"""A folder in a bucket (gs://, s3://), which the workers of a Beam cluster can read too."""

from collections.abc import Iterator
from dataclasses import dataclass

from my_datasets.paths import as_path
from my_datasets.sources.entry import Entry


@dataclass(frozen=True)
class Objects:
    root: str

    def __call__(self, relative: str, limit: int) -> bytes:
        with (as_path(self.root) / relative).open("rb") as file:
            return file.read(limit)


def walk(root: str) -> Iterator[Entry]:
    from etils import epath

    objects, top = Objects(root), epath.Path(root)
    for file in sorted(folder / name for folder, _, names in top.walk() for name in names):
        relative, status = file.relative_to(top).as_posix(), file.stat()
        yield Entry(relative, objects, relative, status.length, int(status.mtime))
