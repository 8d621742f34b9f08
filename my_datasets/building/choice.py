"""What a dataset is built from: what was given, its definition, its last source, or the sample."""

import contextlib
import dataclasses
import shlex

from my_datasets.building import commands
from my_datasets.building.freshness import is_defined_by, sources_are_there
from my_datasets.building.request import Request, Run
from my_datasets.errors import DataError
from my_datasets.example.remarks import Event
from my_datasets.example.verdicts import Outcome
from my_datasets.files import Json, Location
from my_datasets.options import Options, Shapes, as_flags
from my_datasets.sources.file import triage
from my_datasets.sources.survey import files_of
from my_datasets.spec import Spec, as_kind, source_name
from my_datasets.stored import migration
from my_datasets.stored.dataset import Stored, builds_of
from my_datasets.stored.record import BuildRecord


def has_photos(folder: Location, data_dir: Location) -> bool:
    if not folder.exists():
        return False
    photos, others = triage(files_of(str(folder), data_dir))
    return bool(photos) or any(file.outcome is Outcome.SKIPPED for file in others)


def _as_last_built(spec: Spec, record: BuildRecord) -> Spec | None:
    if not sources_are_there(record):
        return None
    options = spec.options.updated(record.options if record.overrides is None or not spec.in_code else record.overrides)
    about: Json = {key: text or record.about[key] for key, text in spec.about.items()}
    kind = spec.kind or as_kind(record.stated_kind)
    return dataclasses.replace(spec, sources=record.given_sources, options=options, kind=kind, **about)


def _with_a_found_source(spec: Spec, request: Request, previous: Stored | None) -> Spec | None:
    """In order: a given manual folder, the default one, the last build's source, and the sample."""
    given = request.run.manual_dir
    default = request.download_dir / "manual"
    if given is not None and not (given == default and spec.sample):
        folder = given / spec.name if (given / spec.name).exists() else given
        is_usable = request.lists_source == "always" or folder.exists()
        return _in_manual_folder(spec, str(folder), previous) if is_usable else spec
    is_repeat = previous is not None and previous.record.sources == [str(default / spec.name)]
    if not is_repeat and has_photos(default / spec.name, request.data_dir):
        return _in_manual_folder(spec, str(default / spec.name), previous)
    if previous and not previous.record.is_sample:
        return _as_last_built(spec, previous.record)
    if spec.sample:
        return dataclasses.replace(spec, sources=(str(spec.sample),))
    if request.lists_source == "if any":
        return spec
    raise DataError(f"{spec.name} has no photos. Give them with --from DIR, or put them in {default / spec.name}.")


def choose(request: Request, previous: Stored | None) -> Spec | None:
    """Returns the spec to build. None where the last build must stay, as its source is gone."""
    defined = request.definition
    spec = dataclasses.replace(defined, sources=request.sources or defined.sources, kind=request.kind or defined.kind)
    chosen: Spec | None = spec
    if spec.sources and not request.sources and previous:
        chosen = _with_last_options(spec, previous.record, defined)
    elif not spec.sources and request.lists_source != "never":
        chosen = _with_a_found_source(spec, request, previous)
    return chosen and dataclasses.replace(chosen, options=chosen.options.updated(request.options))


def _in_manual_folder(spec: Spec, folder: str, previous: Stored | None) -> Spec:
    """`tfds build` has no flags for the options, so the last build's hold: for another folder, size and splits."""
    spec = dataclasses.replace(spec, sources=(folder,))
    if previous is None or previous.record.is_sample:
        return spec
    record = previous.record
    held = record.options if record.overrides is None else record.overrides
    if record.sources != [folder]:
        held = Options().updated(held).chosen(Shapes.PICTURES, Shapes.SPLITS)
    return dataclasses.replace(spec, options=spec.options.updated(held))


def _with_last_options(spec: Spec, record: BuildRecord, definition: Spec) -> Spec:
    """The options of the last build hold, but for those that the entry has changed since, or for another source."""
    is_edited = not is_defined_by(record, definition)
    if not is_edited and record.sources != list(map(source_name, spec.sources)):
        return spec
    changed = definition.options.beyond(Options().updated(migration.defined_options(record)))
    overrides = record.overrides if record.overrides is not None else {} if is_edited else record.options
    held = {name: value for name, value in overrides.items() if name not in changed}
    kind = spec.kind or (None if is_edited else as_kind(record.stated_kind))
    return dataclasses.replace(spec, options=spec.options.updated(held), kind=kind)


def note_on_held_options(request: Request, chosen: Spec) -> str:
    definition = request.definition
    held = chosen.options.beyond(definition.options.updated(request.options))
    if not (held and definition.sources) or request.sources:
        return ""
    flags = shlex.join(word for name, value in held.items() for word in as_flags(name, value))
    afresh = dataclasses.replace(request, sources=definition.sources, run=Run())
    command = commands.command_for({}, definition, afresh)
    return f"Options of the last build still hold: {flags}. To return to the entry's own, run `{command}`."


def sample_stays(request: Request, stored: Stored | None) -> bool:
    chosen = choose(request, stored) if stored else None
    return chosen is not None and list(map(source_name, chosen.sources)) == [str(chosen.sample)]


def _code_of(stored: Stored) -> str | None:
    if stored.record.format_version == 1:  # It does not say, but its manifest may show it.
        with contextlib.suppress(FileNotFoundError):
            if any(stored.ignored_for(Event.LEFT_OUT)):
                return "a builder class"
    return stored.record.code


def require_code(request: Request, previous: Stored | None) -> None:
    """What a builder's own methods made is never rebuilt without them."""
    spec = request.definition
    if spec.is_class:
        return
    for stored in filter(None, [previous] if previous else map(Stored.at, builds_of(request.data_dir / spec.name))):
        if code := _code_of(stored):
            raise DataError(
                f"{stored.path} was built by the code of {code}, which is not loaded here, so it is left alone. "
                f"Import that class and call my_datasets.build({stored.record.reference!r}), or run `tfds build` on "
                f"its file. To start afresh, run `my-datasets remove {spec.name} --delete-data`."
            )
