"""Each field of an example gets a transform, so that masks and boxes stay on what they mark."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, cast

from my_datasets.example.columns import Columns, FieldType
from my_datasets.example.example import Address, Example, anchor_of
from my_datasets.example.fields import Leaf, Origin, Picture
from my_datasets.example.remarks import Event, Remark
from my_datasets.example.transform import NO_TURN, Size, Transform, inverse
from my_datasets.photos import geometry
from my_datasets.photos.decode import Header
from my_datasets.photos.schema import DrawnOn, Schema

_SAME_ASPECT, _SAME_SCALE = 0.03, 0.1


class Alignment(NamedTuple):
    cuts: dict[Address, Transform]  # For the halves of a side-by-side picture. They come first.
    fits: dict[Address, Transform]
    remarks: dict[Address, list[Remark]]


class _Scene(NamedTuple):
    """This is a picture, and all that lies on it."""

    address: Address
    partners: list[Address]  # Pictures.
    annotations: list[Address]  # Boxes, keypoints, polygons and positions.


def align(example: Example, headers: Mapping[Address, Header], schema: Schema) -> Alignment:
    """`headers` has one for each picture: that of its file, also where the picture has been checked already."""
    alignment = Alignment({}, {}, defaultdict(list))
    leaves = example.leaves()
    for scene in _scenes(leaves, headers, schema.columns):
        _SceneAligner(scene, leaves, headers, schema).add_to(alignment)
    return alignment


def _scenes(leaves: Iterable[Address], pictures: Collection[Address], columns: Columns) -> Iterable[_Scene]:
    anchors = {address: anchor_of(address, columns, pictures) for address in leaves}
    scenes = {address: _Scene(address, [], []) for address in pictures if anchors[address] is None}
    for address, anchor in anchors.items():
        if anchor is not None:
            scene = scenes[anchor]
            (scene.partners if address in pictures else scene.annotations).append(address)
    return scenes.values()


def same_aspect(one: Size, other: Size) -> bool:
    return abs(one.aspect / other.aspect - 1) <= _SAME_ASPECT


def lies_as_stored(tagged: Header, partner: Size) -> bool | None:
    """Says whether a partner with no tag was drawn on the stored pixels. None where the sizes cannot show it."""
    stored = tagged.size
    upright = tagged.size.turned(tagged.orientation)
    as_stored = same_aspect(stored, partner)
    as_upright = same_aspect(upright, partner)
    if as_stored and as_upright:  # It is nearly square, or the turn is none or a half one.
        as_stored = partner == stored
        as_upright = partner == upright
    return None if as_stored == as_upright else as_stored


class _SceneAligner:
    def __init__(
        self, scene: _Scene, leaves: Mapping[Address, Leaf], headers: Mapping[Address, Header], schema: Schema
    ) -> None:
        self._scene, self._leaves, self._headers, self._schema = scene, leaves, headers, schema
        self._header = headers[scene.address]
        self._origin = self._origin_of(scene.address)
        self._stated = schema.options.orientation

        types_on_it = {column.type for column in schema.columns.values() if column.reference_image == scene.address[0]}
        self._has_positions = FieldType.POSITIONS in types_on_it
        self._has_boxes = FieldType.BOX in types_on_it
        # For each partner with no tag: whether it was drawn on the stored pixels, as far as the sizes show.
        self._shown = [
            lies_as_stored(self._header, headers[address].size)
            for address in scene.partners
            if headers[address].orientation == NO_TURN
        ]
        self._turn = self._own_turn()

    def _origin_of(self, address: Address) -> Origin:
        return cast(Picture, self._leaves[address]).origin

    def _own_turn(self) -> int:
        if self._origin.is_checked:
            return self._origin.applied.turn if self._origin.applied else NO_TURN
        return NO_TURN if self._stays_as_stored() else self._header.orientation

    def _stays_as_stored(self) -> bool:
        """Pictures that are written for TensorFlow keep their bytes, unless a box or a mask asks for the turn."""
        drawn_on = self._schema.drawn_on
        if self._stated or drawn_on not in (DrawnOn.LIKELY_STORED, DrawnOn.STORED):
            return self._stated == "stored"
        # TFDS stacks the pictures of a sequence, which a turn of some of them would break.
        is_in_a_sequence = bool(self._scene.address[1])
        if self._has_positions or is_in_a_sequence:
            return True
        has_upright_partner = False in self._shown and drawn_on is DrawnOn.LIKELY_STORED
        has_company = len(self._headers) > 1
        return has_company and not (self._has_boxes or has_upright_partner)

    def _turn_for(self, is_on_stored: bool) -> int:
        """Returns the turn that makes something that was drawn this way lie as the picture will."""
        if is_on_stored:
            return self._turn
        return NO_TURN if self._turn != NO_TURN else inverse(self._header.orientation)

    def _partner_turn(self, partner: Header) -> int:
        if partner.orientation == NO_TURN:
            shown = lies_as_stored(self._header, partner.size)
            return self._turn_for(self._schema.presumes_stored if shown is None else shown)
        if self._header.orientation != NO_TURN:
            stays = self._turn == NO_TURN
        else:  # The roles are swapped, as where the mask is side A and the photo is side B.
            shown = lies_as_stored(partner, self._header.size)
            stays = self._stays_as_stored() if shown is None else shown
        return NO_TURN if stays else partner.orientation

    def _fitting(self, address: Address, size: Size, turn: int, aspect: float | None = None) -> Transform:
        return geometry.fitting(size, turn, self._schema.options, self._schema.columns[address[0]].shape, aspect)

    def add_to(self, alignment: Alignment) -> None:
        scene = self._scene
        for address in (scene.address, *scene.partners):
            if self._origin_of(address).is_checked:
                continue
            if half := self._origin_of(address).half:
                cut = alignment.cuts[address] = geometry.halving(self._header.size, self._turn, half)
                alignment.fits[address] = self._fitting(address, cut.result, NO_TURN)
            elif address == scene.address:
                alignment.fits[address] = self._fitting(address, self._header.size, self._turn)
            else:
                self._add_partner(address, alignment)
        for address in scene.annotations:
            alignment.fits[address] = self._annotation_transform(address)
        if guess := self._guess():
            alignment.remarks[scene.address].append(guess.remark())

    def _add_partner(self, address: Address, alignment: Alignment) -> None:
        partner = self._headers[address]
        applied = self._origin.applied
        if applied and partner.orientation == NO_TURN and same_aspect(applied.result, partner.size):
            # A builder's own code has made it to fit the picture that it was given.
            alignment.fits[address] = self._fitting(address, partner.size, NO_TURN)
            return
        turn = self._partner_turn(partner)
        size = self._header.size.turned(self._turn)
        alignment.fits[address] = self._fitting(address, partner.size, turn, size.aspect)
        is_alike = same_aspect(size, partner.size.turned(turn))
        if not is_alike and self._schema.drawn_on is not DrawnOn.STORED:
            alignment.remarks[address].append(Event.OTHER_ASPECT.remark())
        factor = max(partner.size) / max(size)
        is_side = address[0] == "image_b" or self._schema.columns[address[0]].role or address[0] == "label"
        if is_side and is_alike and self._schema.options.size and abs(math.log(factor)) > _SAME_SCALE:
            alignment.remarks[address].append(Event.SCALE_LOST.remark(factor))

    def _annotation_transform(self, address: Address) -> Transform:
        """Boxes were drawn as the masks beside them were."""
        shown = [one for one in self._shown if one is not None]
        is_on_stored = self._origin.is_drawn_on_stored
        if is_on_stored is None:
            is_drawn = self._schema.columns[address[0]].is_drawn
            is_on_stored = shown[0] if shown and is_drawn else self._schema.presumes_stored
        size = self._header.size if is_on_stored else self._header.size.turned(self._header.orientation)
        return self._fitting(self._scene.address, size, self._turn_for(is_on_stored))

    def _guess(self) -> Event | None:
        """Returns what had to be presumed of the way that its masks or boxes were drawn."""
        if not self._schema.must_guess_the_pixels or self._origin.half or self._origin.is_checked:
            return None
        if self._header.orientation != NO_TURN:
            known = {self._origin.is_drawn_on_stored, *self._shown} - {None}
            boxes_are_unsure = self._scene.annotations and not known
            is_unsure = self._has_positions or boxes_are_unsure or None in self._shown
        else:
            partners = [self._headers[address] for address in self._scene.partners]
            tagged = [partner for partner in partners if partner.orientation != NO_TURN]
            is_unsure = any(lies_as_stored(partner, self._header.size) is None for partner in tagged)
        if not is_unsure:
            return None
        return Event.TAKEN_AS_STORED if self._schema.presumes_stored else Event.TAKEN_AS_UPRIGHT
