"""The pictures of one example, given one geometry."""

from collections.abc import Sequence
from typing import NamedTuple

from my_datasets.errors import DataError
from my_datasets.options import Options
from my_datasets.photos import decode, geometry, remarks
from my_datasets.photos.geometry import Fit, Frame
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.prepare import Photo, prepare
from my_datasets.spec import Column

_SAME_ASPECT = 0.03


class Marks(NamedTuple):
    """Columns of boxes, polygons or points. They are stored as they are, so the picture must not move under them."""

    columns: tuple[str, ...] = ()
    in_pixels: tuple[str, ...] = ()  # The others are fractions of the picture, and survive resizing.


class Rules(NamedTuple):
    options: Options
    marks: Marks = Marks()
    on_stored: bool = False  # Whatever goes with a photo is known to have been drawn on its stored pixels.


class Part(NamedTuple):
    content: decode.Content
    column: Column
    half: str | None = None


def prepare_together(parts: Sequence[Part], rules: Rules, name: str) -> list[Photo | BadPhoto]:
    """What to store for each picture, or why it cannot be."""
    options = rules.options
    if len(parts) == 1 and not rules.marks.columns:
        stays = Frame(orientation=1) if options.orientation == "stored" else None
        return [_attempt(parts[0], options, stays, [])]
    headers = []
    for part in parts:
        try:
            headers.append(decode.header(part.content))
        except BadPhoto:
            return [_attempt(one, options, Frame(half=one.half), []) for one in parts]
    turn, frames, said = _lead_turn(headers[0], len(parts), rules, name), [], []
    lead = geometry.turned(headers[0].size, turn)
    for index, (part, header) in enumerate(zip(parts, headers, strict=True)):
        if part.half:
            frames.append(Frame(turn, part.half))
        elif index == 0:
            frames.append(Frame(turn))
        else:
            frames.append(Frame(_partner_turn(headers[0], turn, header, rules), aspect=lead[0] / lead[1]))
        is_alike = _same_aspect(lead, geometry.turned(header.size, frames[-1].turn(1)))
        said.append([] if is_alike or rules.on_stored else [remarks.OTHER_ASPECT])
    if not (options.orientation or rules.on_stored or parts[0].half) and _is_unsure(headers, rules):
        said[0].append(remarks.TURN_UNSURE)
    _require_marks_stay(Fit.of(headers[0].size, turn, options, parts[0].column.shape, None), rules.marks, name)
    return [_attempt(*arguments) for arguments in zip(parts, [options] * len(parts), frames, said, strict=True)]


def _attempt(part: Part, options: Options, frame: Frame | None, said: list[str]) -> Photo | BadPhoto:
    try:
        photo = prepare(part.content, options, part.column, frame)
    except BadPhoto as error:
        return error
    return Photo(photo.data, "; ".join(filter(None, [photo.changes, *said]))) if said else photo


def _same_aspect(one: geometry.Size, other: geometry.Size) -> bool:
    return abs(one[0] * other[1] / (one[1] * other[0]) - 1) <= _SAME_ASPECT


def _lead_turn(lead: decode.Header, count: int, rules: Rules, name: str) -> int:
    stated = rules.options.orientation
    if lead.orientation > 1 and stated == "upright" and rules.on_stored and rules.marks.columns:
        raise DataError(
            f"{name} has a rotation tag, and '{rules.marks.columns[0]}' marks its stored pixels, so turning it would "
            "make that column wrong. Build without --orientation upright."
        )
    has_company = count > 1 or rules.marks.columns
    return 1 if stated == "stored" or (stated is None and rules.on_stored and has_company) else lead.orientation


def _lies_as_stored(lead: decode.Header, partner: decode.Header) -> bool | None:
    """Whether a partner with no tag was drawn on the lead's stored pixels. None where the sizes do not tell."""
    as_stored, as_upright = (
        _same_aspect(geometry.turned(lead.size, turn), partner.size) for turn in (1, lead.orientation)
    )
    if as_stored and as_upright and lead.orientation > 4 and lead.width != lead.height:
        as_stored, as_upright = partner.size == lead.size, partner.size == lead.size[::-1]
    return None if as_stored == as_upright else as_stored


def _partner_turn(lead: decode.Header, turn: int, partner: decode.Header, rules: Rules) -> int:
    stays = rules.options.orientation == "stored" or (rules.on_stored and rules.options.orientation is None)
    if partner.orientation > 1:
        # The roles are swapped where the mask is side A and the photo is side B.
        fits_unturned = None if lead.orientation > 1 else _lies_as_stored(partner, lead)
        return 1 if (stays if fits_unturned is None else fits_unturned) else partner.orientation
    as_stored = _lies_as_stored(lead, partner)
    if as_stored is None:
        as_stored = stays or rules.on_stored
    if as_stored:
        return turn
    return 1 if turn > 1 else {6: 8, 8: 6}.get(lead.orientation, lead.orientation)


def _is_unsure(headers: Sequence[decode.Header], rules: Rules) -> bool:
    tagged = next((header for header in headers if header.orientation > 1), None)
    if tagged is None:
        return False
    untagged = [header for header in headers if header.orientation == 1]
    return bool(rules.marks.columns) or any(_lies_as_stored(tagged, header) is None for header in untagged)


def _require_marks_stay(fit: Fit, marks: Marks, name: str) -> None:
    if marks.columns and any(fit.margins(*fit.size)):
        raise DataError(
            f"Cropping {name} would make the positions in '{marks.columns[0]}' wrong. Build without --fit crop"
            + (" and --size, and resize picture and positions together in training." if marks.in_pixels else ".")
        )
    if marks.in_pixels and fit.changes:
        raise DataError(
            f"Resizing {name} would make the positions in '{marks.in_pixels[0]}' wrong, since they are in pixels. "
            "Build without --size, or give them as fractions of the picture, from 0 to 1."
        )
