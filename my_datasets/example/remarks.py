"""A remark says what was done to a file, or found in it. A remark becomes a sentence only where it is printed."""

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple


class Event(Enum):
    """Each value is the sentence, with a place for each detail. The manifest stores the names in lower case."""

    CAUSE = "{}"  # Why a file was set aside, where nothing goes by the reason.
    EXCLUDED = "excluded by line {} of {}"
    COPY = "{2} of {0}{3}"  # The first two details are the path and the source of the photo that was kept.
    CONFLICT = "a conflict, since they disagree on their label or side"
    LEFT_OUT = "left out by the builder's own _generate_examples"
    REPLACED = "replaced by the builder's own _generate_examples"
    REPEATED = "the builder made {} example(s) of it, in {}"
    NOT_UTF8 = "the name is not UTF-8"
    NO_ROW = "has {}"

    STORED_AS = "{} stored as {}"
    FROM_PIXELS = "encoded from pixels"
    CODING = "{} coding"
    CMYK = "CMYK converted to sRGB"
    PROFILE = "colour profile converted to sRGB"
    ODD_SAMPLING = "unusual chroma sampling"
    REPAIRED = "repaired without re-encoding (padding, end marker or header fields)"
    METADATA_DROPPED = "EXIF and other metadata dropped without re-encoding"
    FIRST_FRAME = "first frame only"
    FIRST_PAGE = "first frame only, of {} pages"
    MADE_GREY = "made grey"
    FLATTENED = "transparency laid over {}"

    LIKE_A_MASK = "looks like a mask"
    MAPPED = "values mapped to the ids of mask_classes"
    NEAREST_CLASS = "{:,} pixel(s) given the nearest class"
    DEEP = "{} reduced to 8 bits, with {:g} as black and {:g} as white"
    GUESSED_RANGE = "range judged from this picture alone"
    SCALED = "scaled from the range {:g} to {:g}"
    NOT_FINITE = "NaN or infinite values stored as level 0, which is read as NaN"
    CLIPPED = "values clipped to value_range"

    TURNED = "turned (orientation {})"
    UNTURNED = "rotation tag not applied"
    TAG_RESET = "the tag was reset without re-encoding"
    CUT = "cut into sides A and B"
    RESIZED = "resized from {}x{}"
    RESIZED_TO_DECODE = "resized from {}x{} so that TensorFlow decodes it"
    RESIZED_BY_NEAREST = "resized from {}x{} by nearest neighbour"
    TAKEN_AS_UPRIGHT = "annotations taken to be drawn on the upright photo"
    TAKEN_AS_STORED = "annotations taken to be drawn on the stored pixels"
    OTHER_ASPECT = "differs in aspect from its partner"
    SCALE_LOST = "had {:.3g} times the scale of its partner"
    OBJECTS_CROPPED = "{} object(s) outside the crop dropped"
    ANNOTATIONS = "read as annotations"
    READ_WITH_PICTURE = "read with its picture"
    BOXES_CLIPPED = "{} object(s) clipped to the picture ({})"
    CORNERS_SORTED = "corners of {} box(es) sorted ({})"
    NO_SIZE = "{} box(es) of no size dropped ({})"
    POINTS_OUTSIDE = "keypoints outside the picture dropped from {} object(s) ({})"
    OTHER_SIZE = "{} states a size of {}x{}, and the picture is {}x{}; its boxes were read in the pixels of the {} size"

    def remark(self, *details: str | float) -> "Remark":
        return Remark(self, details)


class Remark(NamedTuple):
    event: Event
    details: tuple[str | float, ...] = ()
    feature: str = ""  # The picture that it is about, where that has no line of its own in the manifest.

    def __str__(self) -> str:
        sentence: str = self.event.value.format(*self.details)
        return f"'{self.feature}': {sentence}" if self.feature else sentence


def as_remark(reason: Remark | str) -> Remark:
    return reason if isinstance(reason, Remark) else Event.CAUSE.remark(reason)


def as_sentence(remarks: Iterable[Remark]) -> str:
    return "; ".join(map(str, remarks))
