"""The audit asks four questions of a plan, each about the whole source. What the user has stated is not questioned."""

from my_datasets.detection import audit_classes, audit_copies, audit_labels, audit_names, audit_pictures, audit_sources
from my_datasets.detection.case import Case

_QUESTIONS = (
    audit_sources.no_held_out_folder_is_trained_on,  # Part of the fourth. The other questions go by the splits.
    audit_pictures.are_accounted_for,
    audit_copies.are_absent,  # Part of the third. Until copies are set aside, no table can name a photo.
    audit_labels.are_accounted_for,
    audit_classes.are_plausible,
    audit_sources.agree,
    audit_names.hold_no_labels,  # Part of the second. Any other source of labels comes first.
)


def audit(case: Case) -> None:
    """Raises `Undecided` at the first thing that does not add up."""
    for question in _QUESTIONS:
        question(case)
