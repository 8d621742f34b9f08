"""A list of the classes that lies near the annotations, with a name on each line."""

import re

from my_datasets.sources.annotations.annotations import AnnotationFile, Annotations, Offered, class_name

CLASS_LIST = re.compile(
    r"(_|predefined_)?(class(es)?|labels?)([_-]?(names?|list))?\.txt|.*\.(names|labels)", re.IGNORECASE
)
_NO_CLASSES = ("__ignore__", "_background_", "__background__", "background")


def class_lists(offered: Offered) -> list[AnnotationFile]:
    return [file for file in offered.around() if CLASS_LIST.fullmatch(file.name)]


def order_by_a_list(annotations: Annotations, offered: Offered) -> None:
    """For formats that name the class of each object. A list that has all those names gives their numbers."""
    objects = [one for mention in annotations.mentions for one in mention.drawing.objects]
    used = {one.label for one in objects} - {None}
    for file in class_lists(offered):
        listed = dict.fromkeys(map(class_name, file.lines()))
        names = [name for name in listed if name in used or name not in _NO_CLASSES]
        if names and used <= set(names):
            numbers: dict[object, int] = {name: number for number, name in enumerate(names)}
            for one in objects:
                one.label = numbers.get(one.label)
            annotations.names = names
            annotations.read.append(file)
            annotations.notes.append(f"The classes are in the order of {file.name}. --classes would overrule that.")
            return
