"""WebDataset shards are tar files in which the members with one key are one example."""

import json
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from my_datasets.conventions.splits import split_in
from my_datasets.example.columns import FieldType
from my_datasets.example.remarks import Event
from my_datasets.example.verdicts import Outcome
from my_datasets.files import Json, Location, decode_text, require_shallow
from my_datasets.photos.formats import has_photo_suffix
from my_datasets.photos.limits import BadPhoto
from my_datasets.sources import archive, container
from my_datasets.sources.container import Contained
from my_datasets.sources.file import File, is_clutter, triage
from my_datasets.sources.listing import Context, Listing
from my_datasets.sources.rows import Cell, Labels, Row

_SHARD_NAME = re.compile(r"(^|[-_./])(?!(19|20)\d\d(\d{2}|\d{4})?\.)\d{3,}\.(tar|tgz)(\.\w+)?$")  # A date is no number.
_MOST_PICTURES = 8
_TAR_NAME = re.compile(r"\.(tar(\.(gz|bz2|xz))?|tgz|tbz2?|txz)$", re.IGNORECASE)
_CLASS_ENDINGS = ("cls", "class", "index")
_TEXT_ENDINGS = ("txt", "text", "caption", "transcript")
_READ_ENDINGS = (*_CLASS_ENDINGS, *_TEXT_ENDINGS, "json")
_TYPES = {"label": FieldType.CLASS, **dict.fromkeys(_TEXT_ENDINGS, FieldType.TEXT)}


def _key_and_ending(path: str) -> tuple[str, str]:
    """Cuts a member's name at its first dot."""
    folder, slash, name = path.rpartition("/")
    stem, _, ending = name.partition(".")
    return folder + slash + stem, ending.lower()


def is_a_shard(name: str, members: Sequence[File]) -> bool:
    """Tells a shard from an ordinary tar, whose photos may lie in class folders or beside their annotations."""
    photos = [_key_and_ending(one.path) for one in members if has_photo_suffix(one.path) and not is_clutter(one.path)]
    keys = {key for key, _ in photos}
    endings = Counter(ending for key, ending in (_key_and_ending(one.path) for one in members) if key in keys)
    common = {ending for ending, count in endings.items() if 2 * count > len(keys)}
    if len({ending.rpartition(".")[0] for _, ending in photos}) > _MOST_PICTURES:  # The dots are part of the names.
        return False
    if _SHARD_NAME.search(name) or common.intersection(_CLASS_ENDINGS):
        return len(common) > 1
    is_flat = len({posixpath.dirname(key) for key in keys}) == 1
    is_meant = split_in(name) is not None or bool(common.intersection(_TEXT_ENDINGS))
    return is_flat and "json" in common and is_meant


def _values(member: File, where: str) -> Json:
    ending = _key_and_ending(member.path)[1]
    text = decode_text(bytes(member.read()), where)[0].strip()
    if member.suffix in _CLASS_ENDINGS:
        return {"label" if ending == "cls" else ending: Cell(text) if text else None}
    if member.suffix != "json":
        return {ending: text}
    require_shallow(text, where)
    try:
        content = json.loads(text)
    except ValueError as error:
        raise BadPhoto(f"{where} is not valid JSON ({error})") from error
    return content if isinstance(content, dict) else {ending: content}


def _pictures(members: Sequence[File]) -> dict[str, File]:
    """Keys the pictures so that `jpg` and `png` of different examples are one column, and `seg.png` is another."""
    pictures: dict[str, File] = {}
    for member in sorted(members, key=lambda one: not one.suffix.startswith("j")):
        ending = _key_and_ending(member.path)[1]
        key = ending.rpartition(".")[0] or "image"
        pictures[ending if key in pictures else key] = member
    return pictures


def _example(members: Sequence[File], shard: str, folder: str) -> Contained:
    values: Json = {}
    for member in sorted(members, key=lambda one: one.suffix != "json"):  # A .cls overrules a label in the JSON.
        if member.suffix in _READ_ENDINGS:
            values |= _values(member, f"{member.path} in {shard}")
    pictures = _pictures([member for member in members if has_photo_suffix(member.path)])
    name = next(iter(pictures.values()), members[0]).path
    return Contained(name, folder, Row(f"{name} in {shard}", values=values | pictures))


def _by_key(members: Sequence[File]) -> list[list[File]]:
    grouped = defaultdict(list)
    for member in members:
        if not member.outcome and is_clutter(member.path):
            member.set_aside(Outcome.IGNORED, "hidden or system file")
        elif not member.outcome:
            grouped[_key_and_ending(member.path)[0]].append(member)
    return list(grouped.values())


def list_shards(shards: Mapping[str, Sequence[File]], name: str, context: Context) -> Listing:
    """Takes the members of each shard, by the shard's path within the source."""
    folders = container.split_folders(shards, name)
    examples = []
    unread = set()
    for shard, members in shards.items():
        for own in _by_key(members):
            try:
                examples.append(_example(own, shard, folders[shard]))
            except BadPhoto as error:
                for member in own:
                    member.set_aside(Outcome.SKIPPED, str(error))
                continue
            for member in own:
                if member.suffix in _READ_ENDINGS:
                    member.set_aside(Outcome.IGNORED, Event.READ_WITH_PICTURE.remark())
                elif not has_photo_suffix(member.path):
                    member.set_aside(Outcome.IGNORED, "not a picture")
                    unread.add(f".{member.suffix}")
    keys = container.main_keys(container.seen_pictures(examples, name), context)
    listing = container.as_listing(name, examples, keys, Labels(types=dict(_TYPES)), context)
    listing.others += [member for members in shards.values() for member in members if member.outcome]
    context.log.count("Kinds of member that are not stored", sorted(unread))
    return listing


def _unpacked(archives: Mapping[str, Sequence[File]]) -> Iterator[File]:
    """Each of several ordinary archives is a folder of its name, unless all that it holds lies in one already."""
    for path, members in archives.items():
        folder = _TAR_NAME.sub("", path)
        has_it = all(member.path.startswith(posixpath.basename(folder) + "/") for member in members)
        for member in members:
            parent = posixpath.dirname(folder) if has_it or len(archives) == 1 else folder
            member.path = posixpath.join(parent, member.path)
            yield member


def list_tars(candidates: Mapping[Location, File], name: str, context: Context) -> Listing | None:
    """Lists the tar files among the candidates, as shards or else as ordinary archives."""
    tars = {path: file for path, file in candidates.items() if _TAR_NAME.search(path.name)}
    if not tars:
        return None
    members = {file.path: archive.list_tar(path, str(path), file.stamp, context) for path, file in tars.items()}
    if any(_SHARD_NAME.search(path) or is_a_shard(path, own) for path, own in members.items()):
        listing = list_shards(members, name, context)
    else:
        listing = Listing(name, *triage(_unpacked(members)))
    listing.containers = list(tars)
    return listing
