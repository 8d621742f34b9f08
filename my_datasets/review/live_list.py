"""This is the list that a served page writes to. The file is the only state, so it is read again for every step."""

import hashlib
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import filelock

from my_datasets.files import Location
from my_datasets.review import list_file
from my_datasets.review.decisions import Decisions
from my_datasets.review.findings import Findings
from my_datasets.review.list_file import LineChange


class LiveList:
    """It is safe on threads, and beside another server on the same file."""

    def __init__(self, findings: Findings, file: Location, text: str) -> None:
        self._findings = findings
        self.file = file
        self._last_text = text
        self._decisions: Decisions | None = None
        self._history: list[Sequence[LineChange]] = []
        self._lock = threading.RLock()
        name = hashlib.sha256(str(file).encode(errors="surrogateescape")).hexdigest()[:16]
        self._file_lock = filelock.FileLock(Path(tempfile.gettempdir(), f"my_datasets-{name}.lock"))

    def _text(self) -> str:
        """Some editors take the file away for a moment while they save."""
        text = list_file.read(self.file)
        self._last_text = self._last_text if text is None else text
        return self._last_text

    def decisions(self) -> Decisions:
        with self._lock:
            text = self._text()
            if self._decisions is None or self._decisions.text != text:
                self._decisions = Decisions(self._findings, self.file, text)
            return self._decisions

    def change(self, changes_of: Callable[[Decisions], Sequence[LineChange]]) -> int | None:
        """Gives the number by which to undo it, if anything changed."""
        with self._lock, self._file_lock:
            changes = changes_of(self.decisions())
            if changes or not self.file.exists():
                self._last_text = list_file.changed(self._text(), changes)
                list_file.write(self.file, self._last_text)
            if not changes:
                return None
            self._history.append(changes)
            return len(self._history) - 1

    def undo(self, step: int) -> bool:
        """Undoes a step, and says whether there was such a one."""
        if step >= len(self._history):
            return False
        self.change(lambda _: list_file.reversed_changes(self._history[step]))
        return True
