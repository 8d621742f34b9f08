"""The videos of a source. Until its frames are known, a video stands in its listing as one picture."""

from dataclasses import dataclass

from my_datasets.example.verdicts import Outcome
from my_datasets.photos.formats import VIDEO_SUFFIXES
from my_datasets.photos.limits import BadPhoto
from my_datasets.sources.file import NOT_A_PICTURE, File, Loader
from my_datasets.sources.listing import Context, Listing
from my_datasets.video.container import HEAD_BYTES, starts_as_video


@dataclass(frozen=True)
class _Undecoded:
    """This is a video's loader. No step that looks at pictures gets to read a whole video."""

    own: Loader

    def __call__(self, locator: object, limit: int) -> bytes:
        raise BadPhoto("it is a video")


def is_video(file: File) -> bool:
    return isinstance(file.loader, _Undecoded)


def as_video(file: File) -> File:
    assert file.loader
    file.loader = _Undecoded(file.loader)
    file.outcome = None
    file.remarks = tuple(remark for remark in file.remarks if str(remark) != NOT_A_PICTURE)
    return file


def own_loader(file: File) -> Loader:
    assert isinstance(file.loader, _Undecoded)
    return file.loader.own


def is_listed_video(file: File) -> bool:
    if (
        file.outcome is not Outcome.IGNORED
        or file.suffix not in VIDEO_SUFFIXES
        or str(file.remarks[-1]) != NOT_A_PICTURE
    ):
        return False
    return file.suffix not in ("ts", "mts") or starts_as_video(bytes(file.read(HEAD_BYTES)))  # Or it is TypeScript.


def take_videos(listing: Listing, context: Context) -> None:
    """Counts a source's videos among its pictures, unless they lie among photos and were not asked for."""
    videos = [] if listing.labels else list(filter(is_listed_video, listing.others))
    if listing.pictures and not context.options.every:
        listing.unasked_videos = videos
        for file in videos:
            file.explain("a video among photos; --every takes its frames")
        advice = "To take a frame a second from them, add --every 1"
        context.log.count("Videos among the photos were left out", [file.path for file in videos], advice)
    elif videos:
        listing.pictures += map(as_video, videos)
        listing.others = [file for file in listing.others if file.outcome]
        listing.packed_bytes = listing.packed_bytes or sum(file.size for file in listing.pictures)
