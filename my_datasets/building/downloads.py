"""URLs, fetched by TFDS's download manager and held to their recorded checksums."""

import shutil
from pathlib import Path
from typing import Any

from my_datasets.errors import DataError, say


def recorded_checksums(file: Path, urls: list[str]) -> dict[str, str]:
    if not urls or not file.exists():
        return {}
    known = _load(file)
    return {url: known[url].checksum for url in urls if url in known}


def _load(file: Path) -> dict[str, Any]:
    from my_datasets.building import tfds_compat

    try:
        return dict(tfds_compat.checksums.load_url_infos(file)) if file.exists() else {}
    except (AssertionError, ValueError) as error:
        raise DataError(
            f"{file} is damaged ({error}). Each line is a URL, a size, a SHA-256 and a name, with tabs between."
        ) from error


def download(url: str, name: str, checksums: Path, download_dir: Path, manager: Any = None) -> Path:
    """The first download of a URL records its size and SHA-256 in `checksums`."""
    import tensorflow_datasets as tfds

    from my_datasets.building import tfds_compat

    known = _load(checksums)
    manager = manager or tfds.download.DownloadManager(
        download_dir=download_dir, manual_dir=download_dir / "manual", url_infos=known, dataset_name=name
    )
    try:
        with tfds_compat.progress_on_stderr():
            path = Path(manager.download(url))
    except tfds_compat.NonMatchingChecksumError as error:
        raise DataError(
            f"{url} does not match its checksum in {checksums} "
            f"({int(known[url].size):,} bytes, SHA-256 {known[url].checksum}). "
            "The download was damaged, or the file has changed. Try again, or remove that line if you trust the change."
        ) from error
    except (OSError, tfds_compat.DownloadError) as error:
        raise DataError(
            f"{url} could not be downloaded: {error}. "
            "Try again, or download it yourself and give the file as the source."
        ) from error
    finally:
        folder = download_dir / name
        for partial in folder.iterdir() if folder.is_dir() else ():
            if ".tmp." in partial.name and partial.is_dir():
                shutil.rmtree(partial, ignore_errors=True)
    if url not in known and path.is_file():
        info = tfds_compat.checksums.compute_url_info(path)
        info.filename = None  # With a name, TFDS would take any file so named in the manual folder for this URL.
        tfds_compat.checksums.save_url_infos(tfds.core.Path(checksums), {url: info})
        say(f"Recorded the size and SHA-256 of {url} in {checksums}.")
    return path
