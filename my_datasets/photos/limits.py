"""What is refused, and the error that says why."""

MAX_PIXELS = 250_000_000  # A 200 MP phone photo passes.
MAX_FILE_BYTES = 1 << 30
# TensorFlow will not decode 2**29 bytes of pixels, and Pillow stops at nearly the same size.
MAX_STORED_PIXELS = 178_000_000
MAX_STORED_SIDE = 65_500  # libjpeg's limit.


class BadPhoto(Exception):
    """This file cannot be used. The message is the reason given in the manifest."""


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise BadPhoto(f"its header gives a size of {width}x{height}")
    if width * height > MAX_PIXELS:
        raise BadPhoto(f"{width}x{height} is past the limit of {MAX_PIXELS // 10**6} megapixels; shrink it first")
