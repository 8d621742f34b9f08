"""TFDS's checksums.tsv has the size and SHA-256 that each download is held to."""

from typing import NamedTuple

from my_datasets.errors import DataError
from my_datasets.files import Location


class Checksum(NamedTuple):
    size: int
    sha256: str
    file_name: str = ""  # With one, TFDS takes any file so named in the manual folder for the download.


def load(file: Location) -> dict[str, Checksum]:
    try:
        lines = [line.strip() for line in file.read_bytes().decode().splitlines()]
        rows = [line.split("\t") if "\t" in line else line.rsplit(" ", 2) for line in lines if line and line[0] != "#"]
        return {url: Checksum(int(size), sha256, *name[:1]) for url, size, sha256, *name in rows}
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise DataError(
            f"{file} is damaged ({error}). Each line is a URL, a size, a SHA-256 and a name, with tabs between."
        ) from error


def add(file: Location, url: str, checksum: Checksum) -> None:
    rows = sorted((load(file) | {url: checksum}).items())
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes("".join("\t".join(map(str, [url, *row])) + "\n" for url, row in rows).encode())
