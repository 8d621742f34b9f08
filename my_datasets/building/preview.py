"""The summary of a dry run, which comes from the plan alone."""

import contextlib
from collections import Counter

from my_datasets.building import commands, summary
from my_datasets.building.describing import Describer
from my_datasets.building.engine import Engine
from my_datasets.building.past import Past
from my_datasets.building.report import BuildReport
from my_datasets.building.reuse import identities_of
from my_datasets.conventions.endings import spread
from my_datasets.example.verdicts import Outcome
from my_datasets.files import Json
from my_datasets.history.snapshot import Snapshot, classes_in, features_in, id_of
from my_datasets.history.wording import Change
from my_datasets.options import OPTION_NAMES, Options
from my_datasets.photos.limits import BadPhoto
from my_datasets.planning.outline import label_counts, label_text
from my_datasets.planning.plan import Plan
from my_datasets.planning.sample import Sample, weigh
from my_datasets.spec import Kind, source_name
from my_datasets.stored.manifest import display_path

_EXAMPLES_A_SPLIT = 3


def _identities(sample: Sample) -> tuple[str, str] | None:
    with contextlib.suppress(BadPhoto):
        return identities_of(sample)
    return None


def _identities_of_all(plan: Plan, past: Past, engine: Engine) -> dict[Sample, tuple[str, str]]:
    """Hashes the files that have changed. One that the last build skipped would be skipped again."""
    skipped = {row["path"] for row in past.previous.manifest(Outcome.SKIPPED)} if past.previous else set()
    samples = [sample for own in plan.splits.values() for sample in own if sample.name not in skipped]
    learnt = {sample: past.cache.example(sample.files_key()) for sample in samples}
    identities = {sample: (one.picture, one.partners) for sample, one in learnt.items() if one}
    if unknown := [sample for sample in samples if sample not in identities]:
        found = zip(unknown, engine.map(_identities, unknown, "hash"), strict=True)
        identities |= {sample: both for sample, both in found if both}
    return identities


def _snapshot(plan: Plan, past: Past, engine: Engine) -> Snapshot:
    identities = _identities_of_all(plan, past, engine)
    describer = Describer(plan.maker, bool(past.spec.options.folds))
    lines = sorted(describer.line(one, describer.described(one), *both) for one, both in identities.items())
    columns = plan.schema.columns
    old = past.last.features if past.last else {}
    # What only the pictures tell of a feature is taken to be as it was.
    features = {
        key: old[key] if old.get(key, {}).get("type") == own["type"] and columns[key].is_picture else own
        for key, own in features_in(columns).items()
    }
    options = Options().updated({name: value for name, value in plan.arguments.items() if name in OPTION_NAMES})
    own_id = id_of(lines, columns, past.spec.options)
    return Snapshot(lambda: lines, classes_in(columns), options, past.spec.options.chosen(), features, own_id)


def _changes(plan: Plan, past: Past, engine: Engine) -> list[Change]:
    if not (past.previous or past.locked):
        return []
    left_out = {verdict.path for verdict in plan.log.verdicts if verdict.outcome is Outcome.IGNORED}
    sources = list(map(source_name, past.spec.sources))
    return past.judged(_snapshot(plan, past, engine), sources, plan.kind, still_there=lambda: left_out)


def _examples(plan: Plan) -> list[Json]:
    shown = []
    for samples in plan.splits.values():
        shown += sorted(spread(samples, _EXAMPLES_A_SPLIT), key=lambda sample: sample.name)
    return [{"path": one.name, "split": one.stored_split, "label": label_text(one, plan)} for one in shown]


def report_of(plan: Plan, past: Past, engine: Engine) -> BuildReport:
    spec, request = past.spec, past.request
    found = _changes(plan, past, engine)
    samples = [sample for own in plan.splits.values() for sample in own]
    outcomes = Counter(verdict.outcome for verdict in plan.log.verdicts)
    skipped = (verdict for verdict in plan.log.verdicts if verdict.outcome is Outcome.SKIPPED)
    counts = {} if plan.kind is Kind.UNPAIRED else summary.class_counts(label_counts(plan), plan.schema.columns)
    notes = [*plan.log.found, *plan.log.notes, *summary.missing_class_notes(counts, spec)]
    return BuildReport(
        name=f"{spec.name}/{spec.config}" if spec.config else spec.name,
        kind=plan.kind,
        path=str(request.target),
        splits={split: len(own) for split, own in plan.splits.items()},
        kept=len({file for sample in samples for file in sample.files() if file.path}),
        converted=0,
        skipped=outcomes[Outcome.SKIPPED],
        ignored=outcomes[Outcome.IGNORED],
        skipped_files={display_path(verdict.path, verdict.source): verdict.reason for verdict in skipped},
        notes=notes,
        source_bytes=plan.packed_bytes or sum(map(weigh, samples)),
        dataset_bytes=0,
        unchanged=False,
        sample=False,
        reused=0,
        class_counts=counts,
        pairing=plan.pairing,
        found=plan.log.found,
        command=commands.command_of(
            spec.folder, plan.arguments if not spec.code else {}, vars(request.output), request.data_dir
        ),
        changes=[change.text for change in found],
        warnings=[change.text for change in found if change.is_risky],
        dry_run=True,
        examples=_examples(plan),
    )
