"""WebDataset shards: tar files in which the members with one key are one example."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from my_datasets.conventions.names import split_hinted
from my_datasets.errors import counted
from my_datasets.example.columns import Column, FieldType, Storage
from my_datasets.example.remarks import Event, as_remark
from my_datasets.example.verdicts import IGNORED, SKIPPED
from my_datasets.files import Json, decode_text
from my_datasets.photos.limits import BadPhoto
from my_datasets.sources.containers.samples import ContainedExample, as_listing
from my_datasets.sources.entry import Context, Entry, Listing, has_photo_suffix, is_clutter
from my_datasets.sources.tables.cells import TableRow, from_cell

_SHARD_NAME = re.compile(r"(^|[-_.])\d{3,}\.(tar|tgz)(\.\w+)?$")
_TAR_NAME = re.compile(r"\.(tar(\.(gz|bz2|xz))?|tgz|tbz2?|txz)$", re.IGNORECASE)
_CLASS_ENDINGS, _TEXT_ENDINGS = ("cls", "class", "index"), ("txt", "text", "caption", "transcript")
_UNREAD = as_remark("not a picture")
_KNOWN = {
    "label": Column(Storage.INT, FieldType.CLASS),
    **dict.fromkeys(_TEXT_ENDINGS, Column(Storage.TEXT, FieldType.TEXT)),
}


def is_named_as_tar(path: str) -> bool:
    return _TAR_NAME.search(path) is not None


def _key_and_ending(path: str) -> tuple[str, str]:
    """The key ends at the first dot of the file's name."""
    folder, slash, name = path.rpartition("/")
    stem, _, ending = name.partition(".")
    return folder + slash + stem, ending.lower()


def is_a_shard(name: str, members: Sequence[Entry]) -> bool:
    """A tar of photos in class folders, or of a detection set, is none."""
    keys = {_key_and_ending(one.path)[0] for one in members if has_photo_suffix(one.path) and not is_clutter(one.path)}
    beside = [one for one in members if _key_and_ending(one.path)[0] in keys]
    endings = Counter(_key_and_ending(one.path)[1] for one in beside)
    described = sum(endings[ending] for ending in (*_CLASS_ENDINGS, *_TEXT_ENDINGS, "json"))
    if _SHARD_NAME.search(name):
        return 2 * len(beside) > 3 * len(keys)
    return 2 * described > len(keys) and ("cls" in endings or not any("/" in key for key in keys))


def _values(member: Entry, ending: str, where: str) -> Json | None:
    """None for a member of a kind that is not read."""
    kind = ending.rpartition(".")[2]
    if kind not in (*_CLASS_ENDINGS, *_TEXT_ENDINGS, "json"):
        return None
    text = decode_text(bytes(member.read()), where)[0].strip()
    if kind in _CLASS_ENDINGS:
        return {"label" if ending == "cls" else ending: from_cell(text)}
    if kind != "json":
        return {ending: text}
    try:
        content = json.loads(text)
    except ValueError as error:
        raise BadPhoto(f"{where} is not valid JSON ({error})") from error
    return content if isinstance(content, dict) else {ending: content}


def _picture_key(ending: str) -> str:
    """`jpg` and `png` of different examples are one column, and `seg.png` is another."""
    return ending.rpartition(".")[0] or "image"


def _example(members: Sequence[Entry], shard: str, others: list[Entry]) -> ContainedExample:
    """Adds the members that are no pictures to `others`."""
    pictures: dict[str, Entry] = {}
    cells: Json = {}
    for member in sorted(members, key=lambda one: one.suffix != "json"):  # A .cls overrules a label in the JSON.
        ending = _key_and_ending(member.path)[1]
        if has_photo_suffix(member.path):
            continue
        values = _values(member, ending, f"{member.path} in {shard}")
        cells |= values or {}
        reason = _UNREAD if values is None else Event.READ_WITH_PICTURE.remark()
        others.append(member.set_aside(IGNORED, reason))
    for member in sorted((one for one in members if has_photo_suffix(one.path)), key=lambda one: one.suffix[0] != "j"):
        ending = _key_and_ending(member.path)[1]
        pictures[ending if _picture_key(ending) in pictures else _picture_key(ending)] = member
    name = next(iter(pictures.values()), members[0]).path
    row = TableRow(f"{name} in {shard}", 0, cells)
    return ContainedExample(name, split_hinted(shard) or "train", list(pictures.items()), row)


def list_shards(shards: Iterable[tuple[str, Sequence[Entry]]], name: str, context: Context) -> Listing:
    """`shards` gives each one's path within the source, and its members."""
    examples = []
    others: list[Entry] = []
    for shard, members in shards:
        by_key = defaultdict(list)
        for member in members:
            if member.details.outcome:
                others.append(member)
            elif is_clutter(member.path):
                others.append(member.set_aside(IGNORED, "hidden or system file"))
            else:
                by_key[_key_and_ending(member.path)[0]].append(member)
        for own in by_key.values():
            read: list[Entry] = []
            try:
                examples.append(_example(own, shard, read))
            except BadPhoto as error:
                read = [member.set_aside(SKIPPED, str(error)) for member in own]
            others += read
    listing = as_listing(name, examples, _KNOWN, context)
    unread = sorted({"." + entry.suffix for entry in others if _UNREAD in entry.details.remarks})
    notes = [counted("Kinds of member that are not stored", unread)] if unread else []
    return listing.but(others=[*listing.others, *others], notes=[*listing.notes, *notes])
