"""How people name features, columns and folders. Only whole words count: `masked` is not `mask`."""

import itertools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum

from my_datasets.conventions.splits import split_name


class Hint(Enum):
    """This is what a word in a name hints at. Each value is a pattern for the words."""

    MASK = r"(bit|seg|gt|inst|instance|semantic)?masks?|trimaps?|seg(s|mentations?|maps?)?|label(maps?|ids?|trainids?)"
    TARGET = r"labels?|(ground)?truths?|gt(s|fine|coarse)?|ann(os?|ots?|otations?)|segments?"
    MEASUREMENT = r"depth(s|maps?)?|disp(s|arity|arities)?|(optical)?flows?|thermal|normals|elevations?"
    THUMBNAIL = r"thumb(s|nails?)?"
    PHOTO = r"images?|imgs?|photos?|pictures?|rgb|frames?|video"


_NEGATIONS = ("with", "without", "no", "non", "not", "has")  # As in a class of photos `with_mask`.
_ID = re.compile(
    r"((image|img|photo|picture|file|video)[\W_]?)?(id|name|path|file|file[\W_]?name|image|img|photo|video)"
)
_LABELS = (r"label", r"labels", r"(class|category|target)([\W_]?name)?", r"(label|class|category)[\W_]?(id|name)")
# In a table `y` may be a coordinate, and `classes` a count.
_LABELS_IN_CONTAINERS = (
    r"label",
    r"image/(class/)?label",
    r"(image_)?class(_?id|es)?|image_label|labels|categor(y|ies)|targets?|y",
)
_CLASS_LIST = re.compile(
    r"(_|predefined_)?(class(es)?|labels?)([_-]?(names?|list))?\.txt|.*\.(names|labels)", re.IGNORECASE
)
_LIKELY_LABEL = re.compile(
    r"breed|species|diagnosis|dx|emotion|tags?|(class|label|category)[\W_]?(index|idx|num(ber)?)|(true|gt)[\W_]?(label|class)"
)
_SPLIT_COLUMN = re.compile(r"(data[\W_]?)?(split|subset|set|partition)|usage|phase|stage|fold|kind|type")
_OF_LABELS = re.compile(r"(train)?labels?|class(es)?|truths?|groundtruth|gt|targets?|annotations?|captions?|tags")
_SUBMISSION = re.compile(r"submi(ssion|t)|sample[\W_]?(sub|solution)|predictions?", re.IGNORECASE)
_MASK_KEY = re.compile(
    r"(class_?dict\w*|_?classes|label_?(map|colou?rs)\w*|colou?r_?map|palette)\.(csv|txt)", re.IGNORECASE
)
_INSTANCES = re.compile(r"inst(ances?)?(ids?|masks?)?|obj(ects?)?|panoptic")
_SHARD = re.compile(r"(shard|chunk|images?|imgs?)[\W_]?\d+", re.IGNORECASE)
_OF_A_CAMERA = re.compile(r"[1-9]\d\d[A-Z_][A-Z\d_]{4}")  # As in DCIM/100CANON.
_BATCH = re.compile(r".*(part|batch|shard|chunk|images?|imgs?|set|data|folder|dir)[\W_]?#")
_PHOTO_FOLDERS = ("images", "image", "imgs", "img", "jpegimages")
_LABEL_FOLDER = re.compile(r"(ann|anno|annotation|label|xml|txt|json|mask)s?|yolo|voc", re.IGNORECASE)

_INPUT_WORDS = {"lr", "lq", "low", "lowres", "input", "inputs", "source", "before", "degraded"}
_INPUT_WORDS |= {"blur", "blurry", "blurred", "noisy", "hazy", "rainy"}
_OUTPUT_ROLES = {"output", "outputs", "target", "targets"}  # The others may also be classes of photos.
_OUTPUT_WORDS = _OUTPUT_ROLES | {"hr", "hq", "high", "highres", "after", "sharp", "clean", "clear"}
_DATE_OR_TIME = r"(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d|(?<!\d)1\d{9}(\d{3})?(?!\d)"
# Four letters and four digits are the cameras' standard. Apps write a date, a time or a word for any picture.
_OF_A_DEVICE = re.compile(
    rf"[A-Z_][A-Z\d_]{{3}}\d{{4}}(?!\d)|.*?({_DATE_OR_TIME})"
    r"|(?i:_?(img|dsc\w?|dji|gopr|pxl|vid|mvi|pano|pict?|images?|photo|picture|frame|scan|screen ?shot|snap(chat|shot)?"
    r"|capture|download|untitled|unnamed|file|page|copy|received)(?![a-z]))"
)
_DATED_BY_A_PERSON = re.compile(rf"({_DATE_OR_TIME})[\d\W_]+[^\W\d_]{{3,}}[\d\W_]*")
_ORIGIN = re.compile(r"source|origin|dataset|domain|site|camera|annotator|author")

_NO_LABEL = re.compile(
    r"^(readme|licen[cs]e|copying|notice|credits|attributions?|authors|changelog|requirements)|sums?(\.txt)?$"
    r"|\.(xmp|aae|thm|lrv|lrf|pp3|dop|on1|acr|cos|rrdata|wav|m4a|srt|gpx|aux\.xml|\w\ww|prj|exif|ini|db|cache|log|bak"
    r"|orig|par2|sfv|md5|sha\d*|torrent|md|rst|html?|pdf|docx?|tex|svg|psd|xcf)$",
    re.IGNORECASE,
)

_SHAPES = re.compile(
    r"(^|_)(b?box(es)?|bndbox|bounding_?box(es)?|rects?|rois?|poly(gon|line)?s?|segmentations?|contours?|vertices"
    r"|(key_?|all_)?points?|landmarks?|joints|corners|rle|encoded_?pixels)\d*($|_)"
)
_COORDINATE = re.compile(r"(^|_)([xy]_?(min|max|\d+|center|centre)|(min|max|c)_?[xy]|[xy]|left|top)$")
_NOT_POSITIONS = re.compile(r"(^|_)(ids?|labels?|class(es)?|category|text|names?|count|num|scores?|type|visibility)$")


def _snake_case(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", _snake_case(name))


def hints_in(name: str) -> set[Hint]:
    words = words_of(name)
    meant = [word for before, word in itertools.pairwise(["", *words]) if before not in _NEGATIONS]
    return {hint for hint in Hint for word in meant if re.fullmatch(hint.value, word)}


def names_a_target(name: str) -> bool:
    """Says whether pictures of this name are more likely what a model should give than what it takes."""
    return bool(hints_in(name) & {Hint.MASK, Hint.TARGET, Hint.MEASUREMENT})


def is_role_folder(name: str) -> bool:
    """Says whether a folder is named for the kind of file that it holds, as images/ and labels/ are."""
    return holds_photos(name) or _LABEL_FOLDER.fullmatch(name) is not None


def holds_photos(name: str) -> bool:
    """Says whether a folder's name, such as `images`, says nothing else of its photos."""
    return name.lower() in _PHOTO_FOLDERS


def is_coordinate(key: str) -> bool:
    return _COORDINATE.search(_snake_case(key)) is not None


def describes_positions(key: str) -> bool:
    """Says whether it holds something about positions, as `bbox/label` does, and not the positions themselves."""
    return _NOT_POSITIONS.search(_snake_case(key)) is not None


def position_keys(keys: Iterable[str]) -> list[str]:
    """Returns the keys that are named like positions. A lone x or y is none."""
    keys = list(keys)
    has_coordinates = sum(map(is_coordinate, keys)) > 1
    found = []
    for key in keys:
        is_shape = _SHAPES.search(_snake_case(key)) and not describes_positions(key)
        if is_shape or (has_coordinates and is_coordinate(key)):
            found.append(key)
    return found


def names_an_id(name: str) -> bool:
    """Says whether a column of this name plainly says which photo a row is about."""
    return _ID.fullmatch(name.lower()) is not None


def names_a_label(name: str) -> bool:
    return plainest_label([name]) is not None


def plainest_label(names: Sequence[str], is_in_a_container: bool = False) -> str | None:
    """Picks the column that holds the label. A container's keys were written by a program, which has other words."""
    patterns = (*_LABELS_IN_CONTAINERS, *_LABELS) if is_in_a_container else _LABELS
    return next((name for pattern in patterns for name in names if re.fullmatch(pattern, name.lower())), None)


def is_class_list(file_name: str) -> bool:
    return _CLASS_LIST.fullmatch(file_name) is not None


def names_only_an_output(name: str) -> bool:
    """Says whether a name, unlike `sharp` or `clear`, cannot be that of a class of photos."""
    return names_a_target(name) or not _OUTPUT_ROLES.isdisjoint(words_of(name))


def side_hinted(name: str) -> str:
    """Returns A for a name like that of a model's input, B for one like that of its output, or else nothing."""
    words = words_of(name)
    if name.lower() in ("x", "y"):
        return "A" if name.lower() == "x" else "B"
    if any(word in _INPUT_WORDS for word in words):
        return "A"
    return "B" if names_a_target(name) or any(word in _OUTPUT_WORDS for word in words) else ""


_LEFT_AND_RIGHT = {"left": "right", "right": "left", "l": "r", "r": "l"}


def flips_of(names: Sequence[str]) -> tuple[int, ...]:
    """Returns, for each keypoint, the number of the one that has its name on the other side.

    Empty if none has a side.
    """
    spelt = [
        tuple(re.findall(r"[^\W\d_]+|\d+", _snake_case(re.sub(r"^([LR])(?=[A-Z])", r"\1_", name)))) for name in names
    ]
    flips = []
    for number, words in enumerate(spelt):
        mirrored = tuple(map(_other_side, words))
        flips.append(spelt.index(mirrored) if mirrored != words and mirrored in spelt else number)
    is_a_swap = all(flips[other] == number for number, other in enumerate(flips))
    return tuple(flips) if is_a_swap and flips != sorted(flips) else ()


def _other_side(word: str) -> str:
    if word in _LEFT_AND_RIGHT:
        return _LEFT_AND_RIGHT[word]
    return re.sub(r"^(left|right)|(left|right)$", lambda side: _LEFT_AND_RIGHT[side[0]], word)


def distinct_names(names: Sequence[str]) -> tuple[str, ...]:
    """Numbers a name that comes again. TFDS strips each name, so white space at its ends is written as %XX."""
    seen: dict[str, None] = {}
    for number, name in enumerate(names):
        name = re.sub(r"^\s|\s$|[\r\n]", lambda match: f"%{ord(match[0]):02X}", name)
        seen[f"{name} ({number})" if name in seen else name] = None
    return tuple(seen)


def is_a_devices_name(stem: str) -> bool:
    """Says whether a file is named in the style of a camera or an app, and not by a person."""
    return _OF_A_DEVICE.match(stem) is not None and not _DATED_BY_A_PERSON.fullmatch(stem)


def without_date(stem: str) -> str:
    """Returns what stands in a name before its date or its time."""
    return re.split(_DATE_OR_TIME, stem, maxsplit=1)[0]


def is_no_label(file_name: str) -> bool:
    """Says whether a file is prose, code, or what a camera, an editor or a backup leaves beside photos."""
    return is_code(file_name) or _NO_LABEL.search(file_name) is not None


def is_code(file_name: str) -> bool:
    return file_name.lower().endswith((".py", ".ipynb", ".sh", ".m", ".r", ".lua", ".c", ".cpp", ".java", ".js"))


def names_a_scale(name: str) -> bool:
    return re.fullmatch(r"x\d{1,2}|\d{1,2}x|\d+ ?px|\d+x\d+", name.lower()) is not None


def names_instances(name: str) -> bool:
    """Says whether masks of this name number the objects, and not their classes."""
    return any(_INSTANCES.fullmatch(word) for word in words_of(name))


def speaks_of_labels(file_name: str) -> bool:
    """Says whether a table of this name, such as train.csv or labels.csv, is meant to be trained on."""
    stem = file_name.rpartition(".")[0]
    return split_name(stem) is not None or any(_OF_LABELS.fullmatch(word) for word in words_of(stem))


def hints_at_labels(file_name: str) -> bool:
    """Says whether a word for labels is anywhere in a name, as in imagelabels.mat."""
    return _OF_LABELS.search(file_name.lower().replace("gt", "").replace("tag", "")) is not None


def is_submission(file_name: str) -> bool:
    """Says whether a table is an example of a competition's entry, whose labels are placeholders."""
    return _SUBMISSION.search(file_name) is not None


def likely_label(names: Sequence[str]) -> str | None:
    """Picks the one column that is named as a particular kind of label, such as `breed`."""
    found = [name for name in names if _LIKELY_LABEL.fullmatch(name.lower()) or names_a_caption(name)]
    return found[0] if len(found) == 1 else None


def names_an_origin(name: str) -> bool:
    """Says whether a column of this name tells where a photo or its labels came from, and not what it shows."""
    return _ORIGIN.fullmatch(name.lower()) is not None


def names_a_caption(name: str) -> bool:
    return name.lower() in ("caption", "captions", "prompt")


def names_a_split(name: str) -> bool:
    return _SPLIT_COLUMN.fullmatch(name.lower()) is not None


def is_mask_key(file_name: str) -> bool:
    """Says whether a file of this name may give the colour or the level of each class in masks."""
    return _MASK_KEY.fullmatch(file_name) is not None


def form_of(name: str) -> str:
    """Returns a name with # for each of its numbers."""
    return re.sub(r"\d+", "#", name)


def are_batches(folder_names: Collection[str]) -> bool:
    """Says whether folders differ only in a number after one word, as part_1 and part_2 do."""
    stems = {form_of(name.lower()) for name in folder_names}
    return len(stems) == 1 and _BATCH.fullmatch(min(stems)) is not None


def are_shards(first_stems: Mapping[str, str]) -> bool:
    """Says whether folders only divide a long run of files. It takes the stem of one file in each folder."""
    if len(first_stems) > 1 and all(map(_SHARD.fullmatch, first_stems)):
        return True
    if all(map(_OF_A_CAMERA.fullmatch, first_stems)):
        return True
    is_numbered = all(name.isdecimal() and stem.isdecimal() for name, stem in first_stems.items())
    if not (is_numbered and len({*map(len, first_stems)}) == 1 and int(min(first_stems)) == 0):
        return False
    goes_on_in_the_files = all(stem.startswith(name) and stem != name for name, stem in first_stems.items())
    return len(min(first_stems)) >= (3 if goes_on_in_the_files else 5)
