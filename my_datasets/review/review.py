"""One run of `report` takes a dataset to a page, a list, or a server."""

import contextlib
import functools
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from my_datasets import files
from my_datasets.building import freshness
from my_datasets.building.commands import as_command, output_arguments
from my_datasets.errors import UsageError, say
from my_datasets.files import Json, as_path
from my_datasets.registry import lookup
from my_datasets.review import decisions, list_file, page
from my_datasets.review.decisions import Decisions
from my_datasets.review.findings import FLAGS, Findings
from my_datasets.review.tiles import with_plural
from my_datasets.stored.dataset import Stored
from my_datasets.stored.record import OWN_KIND

if TYPE_CHECKING:
    from werkzeug.serving import BaseWSGIServer


class Review:
    def __init__(
        self,
        stored: Stored,
        crop_size: int,
        page_file: str | None,
        listed: str | None,
        content: bool = False,
        model: str | None = None,
    ) -> None:
        self._content = content
        self._model = model
        self.stored = stored
        self._crop_size = crop_size
        self.page_file = as_path(page_file) if page_file else None
        self.list_file = as_path(listed) if listed else None
        page.require_replaceable(self.page_file)
        if self.list_file:
            decisions.require_plain(self.list_file)
        if self.list_file and self.list_file == self.page_file:
            raise UsageError(f"{self.list_file} cannot be both the page and the list. Give --out another file.")

    @functools.cached_property
    def _findings(self) -> Findings:
        findings = Findings(self.stored, self._crop_size)
        if self._content:
            findings.look_at_content(self._model)
        return findings

    @functools.cached_property
    def _loss(self) -> str:
        return decisions.loss_of_the_list(self._findings)

    @functools.cached_property
    def _starting_text(self) -> str:
        if self._loss:
            say(self._loss)
        return decisions.starting_text(self._findings, self.list_file)

    @functools.cached_property
    def _decisions(self) -> Decisions:
        return Decisions(self._findings, self.list_file, self._starting_text)

    def rebuild_command(self, exclude: str | None = None, is_shared: bool = False) -> str:
        """One that is shared names no other files, and leaves it to the build to repeat its options."""
        record = self.stored.record
        definition = lookup.definition_of(self.stored)
        if record.kind == OWN_KIND:
            command = freshness.rebuild_command(self.stored, definition, force=True).strip("`")
            return f"{command}  # once the builder's own code leaves out the photos of the list"
        has_its_entry = definition is None or not definition.sources or list(definition.sources) == record.sources
        if is_shared and has_its_entry and not (record.code or (definition and definition.in_code)):
            arguments = {"exclude": exclude, "data_dir": str(self.stored.data_dir)}
            return as_command(self.stored.reference, arguments | output_arguments(record.output), in_python=False)
        return freshness.rebuild_command(self.stored, definition, exclude=exclude or str(self.list_file)).strip("`")

    def _serve_command(self, listed: object = None) -> str:
        listed = listed or f"{self.stored.record.name}-excludes.txt"
        flags = ["--data-dir", str(self.stored.data_dir), "--serve", "--write-excludes", str(listed)]
        if self._content:
            flags.append("--content")
        if self._model:
            flags += ["--model", self._model]
        return shlex.join(["my-datasets", "report", self.stored.reference, *flags])

    def summary(self) -> str:
        findings = self._findings
        counts = {
            "group of duplicates": len(findings.duplicates),
            "likely wrong label": len(self._doubted()),
            "proposed label": len(self._decisions.sorted_labels) if self._content else 0,
        }
        found = [with_plural(count, what) for what, count in counts.items() if count]
        counts = {"skipped": self.stored.record.outcomes["skipped"]}
        for flag in FLAGS:
            counts[flag.replace("_", " ").replace("gps", "with GPS")] = len(findings.flagged(flag))
        found += [f"{count:,} {what}" for what, count in counts.items() if count]
        return f"{with_plural(len(findings.layout.examples), 'picture')}; {', '.join(found) or 'nothing to flag'}"

    def _doubted(self) -> list[int]:
        return self._decisions.doubted if self._findings.proposals else []

    def as_json(self) -> Json:
        sorted_labels = self._decisions.sorted_labels if self._content else {}
        return self._findings.as_json(self._doubted(), sorted_labels) | {"out": self.page_file and str(self.page_file)}

    def write_page(self) -> None:
        assert self.page_file
        decided = self._decisions
        commands = {"serve": self._serve_command(), "rebuild": self.rebuild_command(page.SAVED_FILE, is_shared=True)}
        html = page.render(self._findings, decided, commands, self._loss)
        self.page_file.parent.mkdir(parents=True, exist_ok=True)
        with files.writing(self.page_file) as draft:
            draft.write_bytes(html.encode(errors="replace"))

    def write_list(self) -> None:
        assert self.list_file
        list_file.write(self.list_file, self._decisions.with_the_findings())

    @contextlib.contextmanager
    def served(self, port: int) -> Iterator[tuple["BaseWSGIServer", str]]:
        """Yields a server that is ready to run, and its address."""
        from my_datasets.review import server
        from my_datasets.review.live_list import LiveList

        if self.list_file is None:
            command = self._serve_command(self.stored.record.options.get("exclude"))
            raise UsageError(f"--serve needs a list to write its decisions to. Run `{command}`.")
        with server.listen(port) as listener:  # Before the minutes that measuring may take.
            if self.page_file:
                self.write_page()
            if self._starting_text != list_file.read(self.list_file):
                list_file.write(self.list_file, self._starting_text)
            live = LiveList(self._findings, self.list_file, self._starting_text)
            yield server.start(listener, self._findings, live, self.rebuild_command(), self._loss)
