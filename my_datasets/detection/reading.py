"""A `Reading` says how to take a source, in the words of a command."""

from typing import NamedTuple

from my_datasets.errors import Undecided, Way
from my_datasets.files import Json
from my_datasets.options import OPTION_NAMES, Options
from my_datasets.spec import IN_MEMORY, Kind, Merged, Source, as_kind, as_sources, has_sides, source_name

AS_THEY_ARE = Way("For the photos as they are", {"detect": False})


class Reading(NamedTuple):
    sources: tuple[Source, ...]
    kind: Kind | None
    options: Options
    found: tuple[str, ...] = ()  # A sentence for each part that nobody typed.

    def taking(self, *ways: Way | None) -> "Reading":
        reading = self
        for way in filter(None, ways):
            given = way.arguments
            options = reading.options.extended({name: given[name] for name in given if name in OPTION_NAMES})
            sources = as_sources(given.get("source"), given.get("a"), given.get("b")) or reading.sources
            kind = as_kind(str(given["kind"])) if "kind" in given else reading.kind
            reading = Reading(sources, kind, options, (*reading.found, *filter(None, [way.meaning])))
        return reading

    def arguments(self) -> Json:
        """Returns it as arguments of `my_datasets.build`."""
        kind = {"kind": str(self.kind)} if self.kind else {}
        return source_arguments(self.sources) | kind | self.options.chosen()

    def completed(self) -> "Reading":
        """Returns it with nothing left to find."""
        return self._replace(options=self.options.updated({"detect": False}))


def source_arguments(sources: tuple[Source, ...]) -> Json:
    names = list(map(source_name, sources))
    if IN_MEMORY in names:
        return {}
    if isinstance(sources, Merged):
        return {"source": names}
    return dict(zip(["a", "b"] if has_sides(sources) else ["source"], names, strict=False))


def doubt(problem: str, *ways: Way) -> Undecided:
    """Returns a stop, whose last way on is always to build the photos as they are."""
    return Undecided(problem, *ways, AS_THEY_ARE)


def ignoring(*keys: str) -> Json:
    return {"types": [f"{key}=ignore" for key in keys]}


def as_choice(way: Way, is_candidate: bool = False) -> Way:
    """Words a finding as one of several ways on."""
    return Way(f"For {way.meaning[0].lower()}{way.meaning[1:].rstrip('.')}", way.arguments, is_candidate)
