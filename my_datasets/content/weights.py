"""The model's files: in a folder of the user's, or on the Hugging Face Hub."""

import hashlib
import os
from pathlib import Path

from my_datasets.errors import DataError
from my_datasets.files import PathLike

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
CONFIG_NAME = "config.json"
WEIGHTS_NAME = "model.safetensors"
SIDE = 196  # A third faster than the 224 that the model was trained on, and as good at finding wrong labels.
_WEIGHTS_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"


class Weights:
    """Nothing is downloaded until `folder` is asked for."""

    def __init__(self, given: PathLike | None) -> None:
        self._given = Path(os.path.expanduser(given)) if given else None
        self.digest = _digest_of(self._given) if self._given else _WEIGHTS_SHA256

    def folder(self) -> Path:
        return self._given or _downloaded()


def _digest_of(folder: Path) -> str:
    try:
        with (folder / WEIGHTS_NAME).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise DataError(
            f"{folder / WEIGHTS_NAME} cannot be read: {error.strerror}. "
            f"Give a folder that holds {CONFIG_NAME} and {WEIGHTS_NAME} of {REPOSITORY}."
        ) from error


def _cause_and_advice(error: BaseException) -> str:
    """The client's own message blames the connection for nearly everything."""
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        return "Offline mode is on, so unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be written: {error.strerror}. Set HF_HOME to another folder."
    responses = (getattr(one, "response", None) for one in (error, error.__cause__))
    status = next((one.status_code for one in responses if one is not None), None)
    if status in (401, 403, 404):
        return f"The server refused it ({status}), so check HF_TOKEN, HF_ENDPOINT and any proxy."
    if status:
        return f"The server answered {status}, so try again later."
    cause = str(error.__cause__ or error).strip().partition("\n")[0]
    return f"{cause.rstrip('.')}. Check the connection."


def _downloaded() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        paths = [hf_hub_download(REPOSITORY, name, revision=REVISION) for name in (CONFIG_NAME, WEIGHTS_NAME)]
    except Exception as error:  # Each release of the client has its own errors, and those of its own HTTP library.
        raise DataError(
            f"The model {REPOSITORY} could not be downloaded from the Hugging Face Hub. {_cause_and_advice(error)} "
            f"Or fetch {CONFIG_NAME} and {WEIGHTS_NAME} elsewhere, and give their folder "
            "with --model FOLDER, or as model= in Python."
        ) from error
    return Path(paths[0]).parent
