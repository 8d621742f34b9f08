"""What both pages show of an example, and the templates that they share."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from my_datasets.errors import human_size
from my_datasets.example.captions import mask_id_name
from my_datasets.example.columns import FieldType, target_key
from my_datasets.example.outlines import Outline, box_key, outlines_in
from my_datasets.example.transform import Size
from my_datasets.files import Json
from my_datasets.photos import values as picture_values
from my_datasets.review import cells
from my_datasets.review.findings import Findings

WEB_FOLDER = Path(__file__).with_name("web")


class Frame(NamedTuple):
    """This is one picture, and what lies over it."""

    picture: int
    title: str
    size: Size
    masks: Sequence[int]
    outlines: Sequence[Outline]
    is_overlay: bool  # A mask that lies over another frame.


class ExampleTile(NamedTuple):
    example: int
    name: str
    split: str
    caption: str
    frames: Sequence[Frame]
    columns: dict[str, str]
    mask_ids: Sequence[tuple[int, str]]
    remarks: Sequence[str]
    hidden_copies: Sequence[str]
    group: int | None  # Of copies.
    is_best_copy: bool
    proposed_class: str
    neighbours: Sequence[int]  # Examples.

    @property
    def grid_frames(self) -> list[Frame]:
        return [frame for frame in self.frames if not frame.is_overlay]


def _frames(findings: Findings, example: int, values: Json) -> list[Frame]:
    columns = findings.stored.columns
    layout = findings.layout
    pictures = dict(zip(layout.keys, layout.pictures_of(example), strict=True))
    references = {key: columns[key].reference_image for key in pictures if columns[key].type is FieldType.MASK}
    # Where side A is the mask, the photo is said to lie on it.
    for key in pictures:
        if references.get(columns[key].reference_image) == "" and columns[key].type is FieldType.PHOTO:
            references[columns[key].reference_image] = key
    overlays = {key: below for key, below in references.items() if below in pictures and below not in references}

    boxes = box_key(columns)
    frames = []
    for key, picture in pictures.items():
        size = Size(*findings.tables.measures[["width", "height"]][picture].item())
        side = str(layout.sides[picture])
        frames.append(
            Frame(
                picture,
                title=f"side {side}" if side else key,
                size=size,
                masks=[pictures[mask] for mask, below in overlays.items() if below == key],
                outlines=outlines_in(values, columns, size) if boxes and columns[boxes].reference_image == key else (),
                is_overlay=key in overlays,
            )
        )
    return frames


def _mask_ids(findings: Findings, pictures: range) -> list[tuple[int, str]]:
    table = findings.tables.mask_ids
    start, end = table["picture"].searchsorted([pictures.start, pictures.stop])
    found = []
    for picture, number, _ in table[start:end].tolist():
        names = findings.stored.columns[findings.layout.key_of(picture)].names
        found.append((number, mask_id_name(number, names)))
    return found


def tile_of(findings: Findings, example: int, values: Json) -> ExampleTile:
    columns = findings.stored.columns
    pictures = findings.layout.pictures_of(example)
    file = findings.inputs.file_of(example)
    words = {key: cells.in_words(values[key], columns[key]) for key in cells.readable_keys(columns)}
    captioned = dict.fromkeys([cells.label_key(findings.stored), target_key(columns)])
    captions = [] if findings.stored.record.kind == "unpaired" else [words.get(key or "") for key in captioned]
    copied = [picture for picture in pictures if findings.tables.copies["group"][picture] >= 0]
    return ExampleTile(
        example,
        name=findings.tables.names[example],
        split=findings.layout.split_of(pictures[0]),
        caption=" · ".join(filter(None, captions)),
        frames=_frames(findings, example, values),
        columns={key: text for key, text in words.items() if text},
        mask_ids=_mask_ids(findings, pictures),
        remarks=findings.remarks(example),
        hidden_copies=[copy.path for copy in findings.inputs.hidden_copies(file)],
        group=int(findings.tables.copies["group"][copied[0]]) if copied else None,
        is_best_copy=bool(copied) and findings.original_of(copied[0]) == copied[0],
        proposed_class=findings.proposals[example].proposed if example in findings.proposals else "",
        neighbours=findings.content.neighbours_of(example) if findings.content else (),
    )


def with_plural(count: int, what: str) -> str:
    """The plural's s goes before an "of", or else at the end."""
    noun, of, rest = what.partition(" of ")
    return f"{count:,} {noun}{'s' * (count != 1)}{of}{rest}"


@functools.cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(WEB_FOLDER),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    filters: dict[str, Callable[..., object]] = {
        "number": "{:,}".format,
        "counted": with_plural,
        "size": human_size,
        "id_colour": functools.cache(picture_values.id_colour),
        "class_colour": functools.cache(picture_values.class_colour),
        "id_name": mask_id_name,
        "zip": zip,
    }
    environment.filters.update(filters)
    return environment.get_template(name)
