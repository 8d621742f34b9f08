"""Split folders under other names, such as training_set/ beside test_set/."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

Parts = tuple[str, ...]

STAGE_WORDS = {
    "train": "train", "training": "train", "test": "test", "testing": "test",
    "val": "validation", "valid": "validation", "validation": "validation",
}  # fmt: skip
STAGE_AND_SIDE = re.compile(rf"({'|'.join(STAGE_WORDS)})[ _-]?([ab])", re.IGNORECASE)
_FURTHER_WORDS = {**STAGE_WORDS, "dev": "validation", "eval": "validation", "evaluation": "validation"}
_FILLERS = ("set", "sets", "data", "dataset", "split", "dir", "folder")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]")
_RUN_TOGETHER = re.compile(rf"({'|'.join(STAGE_WORDS)})({'|'.join(_FILLERS)}|images|imgs)", re.IGNORECASE)


def _stage_and_rest(name: str) -> tuple[str, str] | None:
    together = _RUN_TOGETHER.fullmatch(name)
    words = list(together.groups()) if together else _WORD.findall(name)
    stages = [word for word in words if word.lower() in _FURTHER_WORDS]
    if len(stages) != 1 or STAGE_AND_SIDE.fullmatch(name):
        return None
    rest = [word for word in words if word != stages[0] and word.lower() not in _FILLERS]
    return _FURTHER_WORDS[stages[0].lower()], "_".join(rest).lower()


def _respelt(siblings: Collection[str]) -> dict[str, Parts]:
    """It takes a matching set: train and another split, whose names are otherwise the same."""
    sets: dict[str, dict[str, str]] = defaultdict(dict)
    for name in siblings:
        if found := _stage_and_rest(name):
            sets[found[1]][name] = found[0]
    matching = {rest: one for rest, one in sets.items() if "train" in one.values() and len(set(one.values())) > 1}
    if not matching or 2 * sum(map(len, sets.values())) < len(siblings):
        return {}
    # With several sets, the rest of the name is a class or a side, as in train_images/ and train_masks/.
    if len(sets) > 1 and "" not in sets:
        return {name: (stage, rest) for rest, one in sets.items() for name, stage in one.items()}
    names = {name: stage for one in matching.values() for name, stage in one.items()}
    return {name: (stage,) for name, stage in names.items() if name.lower() not in STAGE_WORDS}


def renamed_splits(paths: Iterable[Parts]) -> dict[Parts, Parts]:
    """For each folder that is a split under another name, the folders that it counts as."""
    children = defaultdict(set)
    for path in paths:
        for depth, part in enumerate(path):
            children[path[:depth]].add(part)
    return {(*parent, name): parts for parent, names in children.items() for name, parts in _respelt(names).items()}


def with_plain_splits(path: Parts, renamed: dict[Parts, Parts]) -> Parts:
    plain: list[str] = []
    for depth, part in enumerate(path, 1):
        is_its_wrapper = path[: depth - 1] in renamed and part == path[depth - 2]
        if not is_its_wrapper:
            plain += renamed.get(path[:depth], [part])
    return tuple(plain)
