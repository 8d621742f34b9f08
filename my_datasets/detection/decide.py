"""Takes the reading that passes the audit, or stops with the commands that were planned and found to work."""

import contextlib
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from my_datasets.detection.planner import Aim, Attempted, SourcePlanner
from my_datasets.detection.reading import AS_THEY_ARE, Reading, ignoring
from my_datasets.errors import DataError, StorageError, Undecided, UsageError, Way
from my_datasets.example.columns import OBJECTS
from my_datasets.example.raw_objects import RawObjects
from my_datasets.example.verdicts import Outcome
from my_datasets.photos.formats import has_photo_suffix
from my_datasets.planning.outline import outline
from my_datasets.planning.plan import Plan
from my_datasets.sources.selection import selection_of
from my_datasets.sources.survey import Survey
from my_datasets.spec import Merged

_MOST_WAYS = 8
_MOST_STOPS_IN_A_ROW = 3


class _Tried(NamedTuple):
    way: Way
    builds: str  # For the user to read.
    result: Hashable  # Ways with the same build the same.
    left_out: int


def _meaning_of(value: object) -> object:
    """Objects mean the same whichever file holds them, as when a table was made from Pascal VOC's files."""
    if not isinstance(value, RawObjects):
        return value
    objects = [
        replace(one, box=list(one.box), polygons=list(one.polygons), place=0, is_difficult=False)
        for one in value.objects
    ]
    return value.box_format, sorted(map(repr, objects))


def _result(plan: Plan) -> Hashable:
    examples = set()
    for sample in itertools.chain(*plan.splits.values()):
        values = {key: _meaning_of(value) for key, value in sample.values.items()}
        examples.add((sample.stored_split, repr(values), *(file.path for file in sample.files())))
    columns = {key: one for key, one in plan.schema.columns.items() if key != f"{OBJECTS}/is_difficult"}
    options = plan.schema.options
    return hash((repr(columns), options.value_range, options.orientation, frozenset(examples)))


def _left_out(plan: Plan) -> int:
    return sum(one.outcome is Outcome.IGNORED and has_photo_suffix(one.path) for one in plan.log.verdicts)


def _in_a_sentence(way: Way) -> str:
    return way.meaning[:1].lower() + way.meaning[1:]


def _problem_of(stop: Undecided) -> str:
    return str(stop).splitlines()[0].partition(" Choose ")[0]


def _combined(first: Way, second: Way) -> Way:
    types = [one for way in (first, second) for one in list(way.arguments.get("types") or ())]  # type: ignore[call-overload]
    meaning = f"{first.meaning}, and {_in_a_sentence(second)}"
    arguments = {**first.arguments, **second.arguments, "types": types}
    return Way(meaning, arguments, first.is_candidate and second.is_candidate, second.is_final)


class _Trials:
    def __init__(self, planner: SourcePlanner, given: Reading) -> None:
        self._planner = planner
        self._given = given
        self.errors: list[Exception] = []
        self.faults: list[str] = []  # Of the candidates that cannot be built.
        self.unusable: list[str] = []  # The labels that a way on would meet, and could only leave out.
        self.has_open_candidate = False

    def _past(self, stop: Undecided, way: Way, stops: int) -> Iterator[_Tried]:
        """Plans the ways on from a stop that this way has met."""
        # One that only needs a further choice, as of the colours of its masks, has not failed the audit.
        self.has_open_candidate |= way.is_candidate and not any(one is AS_THEY_ARE for one in stop.ways)
        if stops == 1 and any(one.drops_labels for one in stop.ways[:1]):  # There is no way to use them.
            self.unusable.append(f"{way.meaning}: {_problem_of(stop)}")
        for further in stop.ways if stops < _MOST_STOPS_IN_A_ROW else ():
            if further is not AS_THEY_ARE:
                yield from self.of(_combined(way, further), stops + 1)

    def of(self, way: Way, stops: int = 1) -> Iterator[_Tried]:
        """Plans a way on. Where that stops again, the ways on from there take its place."""
        names_sources = {"a", "source"} & way.arguments.keys()
        if isinstance(self._given.sources, Merged) and names_sources and "backgrounds" not in way.arguments:
            return  # It would lose the other sources.
        try:
            reading = self._given.taking(way)
            planned = self._planner.attempt(reading, self._planner.survey_of(reading), Aim.TRIAL, not way.is_final)
        except Undecided as stop:
            yield from self._past(stop, way, stops)
            return
        except (DataError, UsageError) as error:
            if isinstance(error, StorageError):
                raise
            self.errors.append(error)
            if way.is_candidate:  # Once its fault is mended, it may be the right one.
                self.has_open_candidate = True
                self.faults.append(f"There is no command {_in_a_sentence(way)}: {error}")
            return
        way = way._replace(is_candidate=way.is_candidate and planned.covers_the_source)
        if way.is_final:  # Only a command that leaves nothing to find is not questioned again.
            way = way._replace(arguments=planned.reading.arguments())
        if planned.plan.splits and not (way.is_final and isinstance(self._given.sources, Merged)):
            yield _Tried(way, outline(planned.plan), _result(planned.plan), _left_out(planned.plan))

    def as_they_are(self) -> list[_Tried]:
        """Where even the folders would leave photos out, a pattern takes them all."""
        tried = list(self.of(AS_THEY_ARE))
        sources = self._given.sources
        if len(sources) == 1 and isinstance(sources[0], str) and not (tried and not tried[0].left_out):
            pattern = f"{selection_of(sources[0]).root}/**/{{file}}"
            arguments = {"source": pattern, "detect": False, **ignoring("file")}
            whole = list(self.of(Way(AS_THEY_ARE.meaning, arguments)))
            tried = whole if whole and (not tried or whole[0].left_out < tried[0].left_out) else tried
        return tried

    def of_all(self, ways: Sequence[Way]) -> list[_Tried]:
        own = [way for way in ways[:_MOST_WAYS] if way is not AS_THEY_ARE]
        most_each = max(_MOST_WAYS // max(len(own), 1), 2)
        tried = [one for way in own for one in itertools.islice(self.of(way), most_each)]
        tried += self.as_they_are() if any(way is AS_THEY_ARE for way in ways) else []
        distinct: dict[Hashable, _Tried] = {}
        for one in tried:
            if any((one.way.meaning, one.builds) == (other.way.meaning, other.builds) for other in distinct.values()):
                continue
            first = distinct.setdefault(one.result, one)
            if one.way.meaning == AS_THEY_ARE.meaning and one is not first and not first.way.is_candidate:
                meaning = f"{first.way.meaning}, with the photos as they are"
                distinct[one.result] = one._replace(way=one.way._replace(meaning=meaning))
        return list(distinct.values())


def decide(
    planner: SourcePlanner, given: Reading, survey: Survey, aim: Aim, last_reading: Callable[[], Reading | None]
) -> Attempted:
    """`last_reading` gives that of the last build, if the source has only gained photos since then."""
    try:
        return planner.attempt(given, survey, aim)
    except Undecided as error:
        stop = error

    trials = _Trials(planner, given)
    tried = trials.of_all(stop.ways)
    candidates = [one.way for one in tried if one.way.is_candidate]
    if len(candidates) == 1 and not trials.has_open_candidate:
        meaning = f"Only one reading explains the source: {_in_a_sentence(candidates[0]).removeprefix('for ')}."
        reading = given.taking(candidates[0]._replace(meaning=meaning))
        return planner.attempt(reading, planner.survey_of(reading), aim)
    if last := last_reading():
        with contextlib.suppress(Undecided, UsageError):
            planned = planner.attempt(last, planner.survey_of(last), aim, is_audited=False)
            planned.plan.log.note(f"{_problem_of(stop)} It was read as in the last build.")
            return planned
    if not tried and trials.errors:
        raise DataError(f"{stop}\nNo way on was found: {trials.errors[0]}") from None
    ways = (one.way._replace(meaning=f"{one.way.meaning} ({one.builds})") for one in tried)
    raise Undecided("\n".join([str(stop), *trials.faults[:1], *trials.unusable[:1]]), *ways)
