"""The pictures of the single page, each as large as its share of the page allows."""

import base64
import math
from collections.abc import Collection
from typing import NamedTuple

from my_datasets.files import Json
from my_datasets.parallel import ordered_map
from my_datasets.review import cells, previews
from my_datasets.review.findings import Findings
from my_datasets.review.tiles import ExampleTile, tile_of

_PAGE_BYTES = 12_000_000  # Of all pictures, before base64 adds a third.
_JUDGED_SHARE = 6  # A photo with a finding gets so many times the bytes of another.
_PIXELS_A_BYTE = 7  # Of a square that holds a photo of an ordinary shape and quality.
_SIDES = (144, 192, 256, 384, 512, 768, 1024, 1536)


class Embedded(NamedTuple):
    tiles: dict[int, ExampleTile]  # By example.
    pictures: dict[int, bytes]

    def first_use(self, picture: int) -> str:
        """A picture's data is in the page once. The script copies it to the other places."""
        data = self.pictures.pop(picture, None)
        return f"data:{previews.media_type(data)};base64,{base64.b64encode(data).decode()}" if data else ""


def _side_for(share: float) -> int:
    """There are few sides, so that the previews of an earlier report mostly fit."""
    most = math.sqrt(share * _PIXELS_A_BYTE)
    return max(side for side in _SIDES if side <= most or side == _SIDES[0])


def embed(findings: Findings, shown: Collection[int], judged: Collection[int]) -> Embedded:
    layout = findings.layout
    share = _PAGE_BYTES / len(layout.keys) / (len(shown) + (_JUDGED_SHARE - 1) * len(judged))
    sides = {example: _side_for(share * _JUDGED_SHARE if example in judged else share) for example in shown}
    digests = findings.tables.measures["digest"]
    names = {
        picture: f"{digests[picture].tobytes().hex()}-{sides[example]}"
        for example in shown
        for picture in layout.pictures_of(example)
    }
    kept = findings.cache.previews(set(names.values()))

    def prepared(numbered: tuple[int, Json]) -> tuple[ExampleTile, dict[str, bytes]]:
        example, values = numbered
        side = sides[example]
        made = {}
        for key, picture in zip(layout.keys, layout.pictures_of(example), strict=True):
            if names[picture] not in kept:
                field_type = findings.stored.columns[key].type
                made[names[picture]] = previews.reduced(values[key], field_type, side, side * side // _PIXELS_A_BYTE)
        return tile_of(findings, example, values), made

    def weigh(numbered: tuple[int, Json]) -> int:
        return sum(len(numbered[1][key]) for key in layout.keys)

    tiles = {}
    new: dict[str, bytes] = {}
    for tile, made in ordered_map(prepared, cells.values_of(findings.stored, shown), weigh):
        tiles[tile.example] = tile
        new |= made
    found = kept | new
    if new:
        findings.cache.keep_previews(found)
    return Embedded(tiles, {picture: found[name] for picture, name in names.items()})
