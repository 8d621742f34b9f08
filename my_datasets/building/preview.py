"""The summary of a dry run, which comes from the plan alone."""

from collections import Counter

from my_datasets.building import commands, summary
from my_datasets.building.report import BuildReport
from my_datasets.building.request import Request
from my_datasets.conventions.endings import spread
from my_datasets.example.verdicts import Outcome
from my_datasets.planning.outline import label_counts, label_text
from my_datasets.planning.plan import Plan
from my_datasets.planning.sample import weigh
from my_datasets.sources.video import is_video
from my_datasets.spec import Kind, Spec
from my_datasets.stored.manifest import display_path

_EXAMPLES_A_SPLIT = 3


def report_of(plan: Plan, spec: Spec, request: Request) -> BuildReport:
    samples = [sample for own in plan.splits.values() for sample in own]
    outcomes = Counter(verdict.outcome for verdict in plan.log.verdicts)
    skipped = (verdict for verdict in plan.log.verdicts if verdict.outcome is Outcome.SKIPPED)
    counts = {} if plan.kind is Kind.UNPAIRED else summary.class_counts(label_counts(plan), plan.schema.columns)
    notes = [*plan.log.found, *plan.log.notes, *summary.missing_class_notes(counts, spec)]
    if any(is_video(sample.file) for sample in samples):
        notes.append("Each video counts as one example here. The build takes its frames.")
    shown = (
        one for own in plan.splits.values() for one in sorted(spread(own, _EXAMPLES_A_SPLIT), key=lambda s: s.name)
    )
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
        dry_run=True,
        examples=[{"path": one.name, "split": one.stored_split, "label": label_text(one, plan)} for one in shown],
    )
