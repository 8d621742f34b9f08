"""What is refused, and the error that says why."""

import contextlib
import errno
from collections.abc import Iterator

from my_datasets.errors import DataError

MAX_PIXELS = 250_000_000  # A 200 MP phone photo passes.
MAX_FILE_BYTES = 1 << 30
# TensorFlow will not decode 2**29 bytes of pixels, and Pillow stops at nearly the same size.
MAX_STORED_PIXELS = 178_000_000
MAX_STORED_SIDE = 65_500  # libjpeg's limit.

_MACHINE_FAULTS = (errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOSPC, errno.EIO)


class BadPhoto(Exception):
    """This file cannot be used. The message is the reason given in the manifest."""


class DamagedPhoto(BadPhoto):
    """A decoder has failed on it."""


@contextlib.contextmanager
def blaming_the_photo() -> Iterator[None]:
    """Decoders meet damage with nearly every type of exception. The faults of the machine pass through."""
    try:
        yield
    except (BadPhoto, DataError, MemoryError, ImportError):
        raise
    except Exception as error:
        complaint = " ".join(str(error).split()) or type(error).__name__
        if "out of memory" in complaint.lower() or "insufficient memory" in complaint.lower():
            raise MemoryError(complaint) from error
        if isinstance(error, OSError) and error.errno in _MACHINE_FAULTS:
            raise
        raise DamagedPhoto(f"damaged picture: {complaint}") from error


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise BadPhoto(f"its header gives a size of {width}x{height}")
    if width * height > MAX_PIXELS:
        raise BadPhoto(f"{width}x{height} is past the limit of {MAX_PIXELS // 10**6} megapixels; shrink it first")
