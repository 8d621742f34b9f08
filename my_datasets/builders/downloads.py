"""URLs are fetched by TFDS's download manager, and held to their recorded checksums."""

import contextlib
import shutil
import sys
from pathlib import Path

import tensorflow_datasets as tfds

from my_datasets.builders import tfds_compat
from my_datasets.builders.tfds_compat import DownloadManager
from my_datasets.errors import DataError, say
from my_datasets.files import Location, as_path
from my_datasets.sources import checksums
from my_datasets.stored.formats import file_hash


def fetch(
    url: str, name: str, checksums_file: Location, folder: Location, manager: DownloadManager | None = None
) -> Path:
    """The first download of a URL records its size and SHA-256. Downloads are kept on this machine."""
    known = checksums.load(checksums_file)
    local = Path(str(folder if isinstance(folder, Path) else as_path(tfds_compat.data_dirs()[0]) / "downloads"))
    if manager is None or not isinstance(folder, Path):
        manager = tfds.download.DownloadManager(
            download_dir=local, manual_dir=local / "manual", url_infos=tfds_compat.url_infos(known), dataset_name=name
        )
    try:
        with contextlib.redirect_stdout(sys.stderr):
            path = Path(manager.download(url))
    except tfds_compat.NonMatchingChecksumError as error:
        raise DataError(
            f"{url} does not match its checksum in {checksums_file} "
            f"({known[url].size:,} bytes, SHA-256 {known[url].sha256}). "
            "The download was damaged, or the file has changed. Try again, or remove that line if you trust the change."
        ) from error
    except (OSError, tfds_compat.DownloadError) as error:
        raise DataError(
            f"{url} could not be downloaded: {error}. "
            "Try again, or download it yourself and give the file as the source."
        ) from error
    finally:
        for partial in (local / name).iterdir() if (local / name).is_dir() else ():
            if ".tmp." in partial.name and partial.is_dir():
                shutil.rmtree(partial, ignore_errors=True)
    if url not in known and path.is_file():
        checksums.add(checksums_file, url, checksums.Checksum(path.stat().st_size, file_hash(path)))
        say(f"Recorded the size and SHA-256 of {url} in {checksums_file}.")
    return path
