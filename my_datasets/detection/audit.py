"""The audit asks four questions of a plan, each about the whole source. What the user has stated is not questioned."""

from my_datasets.detection import audit_classes, audit_copies, audit_labels, audit_pictures, audit_sources
from my_datasets.detection.case import Case

_QUESTIONS = (
    audit_pictures.are_accounted_for,
    audit_copies.are_absent,  # Part of the third. Until copies are set aside, no table can name a photo.
    audit_labels.are_accounted_for,
    audit_classes.are_plausible,
    audit_sources.agree,
)


def audit(case: Case) -> None:
    """Raises `Undecided` at the first thing that does not add up."""
    for question in _QUESTIONS:
        question(case)
