"""This is the server of the served page.

Every address starts with a secret, and names examples by their numbers, never by a path.
"""

import hashlib
import logging
import secrets
import socket
import unicodedata
from collections.abc import Sequence
from typing import Any

import flask
from flask.typing import ResponseReturnValue
from werkzeug.serving import BaseWSGIServer, make_server

from my_datasets.errors import DataError, UsageError
from my_datasets.files import Json
from my_datasets.photos.limits import BadPhoto
from my_datasets.planning.exclude_list import Decision
from my_datasets.review import cells, filters, previews, tables, tiles
from my_datasets.review.decisions import Choice, Decisions
from my_datasets.review.findings import Findings
from my_datasets.review.list_file import LineChange
from my_datasets.review.live_list import LiveList
from my_datasets.stored import serializing
from my_datasets.stored.access import RecordReader
from my_datasets.stored.dataset import Stored

_HOST = "127.0.0.1"
_TILE_SIDE, _TILE_BYTES = 384, 40_000
_MOST_TILES, _MOST_SUGGESTIONS, _MOST_LINES = 500, 200, 200
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; script-src 'self'; "
        "connect-src 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Views:
    def __init__(self, findings: Findings, live: LiveList, rebuild_command: str, loss: str) -> None:
        self._loss = loss
        self._findings = findings
        self._live = live
        self._rebuild_command = rebuild_command
        self._records = RecordReader(findings.stored)

    def _examples(self, numbers: Any) -> list[int]:
        count = self._findings.layout.example_count
        if not (isinstance(numbers, list) and all(isinstance(one, int) and 0 <= one < count for one in numbers)):
            flask.abort(404)
        return numbers

    def _values(self, example: int) -> Json:
        return serializing.deserialize(self._records[example], self._findings.stored.columns)

    def _tiles(self, examples: Sequence[int]) -> str:
        made = [tiles.tile_of(self._findings, one, self._values(one)) for one in examples[:_MOST_TILES]]
        return tiles.template("served_tiles.html").render(tiles=made)

    def page(self) -> str:
        findings = self._findings
        words = findings.tables.words
        offered = filters.NO_LABEL if "" in findings.single_labels else {}
        offered = offered | (filters.CONTENT_FINDINGS if findings.content else {})
        return tiles.template("served.html").render(
            record=findings.stored.record,
            frames=len(tiles.tile_of(findings, 0, self._values(0)).grid_frames),
            classes=sorted(words.get(tables.CLASS, ())),
            columns=[key for key in words if key != tables.CLASS],
            findings=offered | filters.FINDINGS,
            has_content=findings.content is not None,
            takes_classes=cells.takes_classes(findings.stored),
            single_classes=cells.single_classes(findings.stored),
            loss=self._loss,
            file=str(self._live.file),
            rebuild_command=self._rebuild_command,
        )

    def values(self) -> ResponseReturnValue:
        words = self._findings.tables.words.get(flask.request.args["column"], {})
        return sorted(words)[:_MOST_SUGGESTIONS]

    def matches(self) -> ResponseReturnValue:
        return filters.matching(self._findings, flask.request.args, self._live.decisions)

    def tiles(self) -> str:
        return self._tiles(self._examples(flask.request.args.getlist("example", int)))

    def copies(self, picture: int) -> str:
        layout = self._findings.layout
        self._examples([layout.example_of(picture)])
        return self._tiles(layout.examples_of(self._findings.group_of(picture)))

    def picture(self, picture: int) -> flask.Response:
        layout = self._findings.layout
        (example,) = self._examples([layout.example_of(picture)])
        key = layout.key_of(picture)
        stored = self._values(example)[key]
        field_type = self._findings.stored.columns[key].type
        if "whole" in flask.request.args:
            data = previews.whole(stored, field_type)
        else:
            data = previews.reduced(stored, field_type, _TILE_SIDE, _TILE_BYTES)
        return flask.Response(
            data, mimetype=previews.media_type(data), headers={"Cache-Control": "private, max-age=600"}
        )

    def state(self) -> Json:
        """Returns the decisions, unless the page has this version of the list already."""
        stored = self._findings.stored
        now = Stored.at(stored.path)
        decisions = self._live.decisions()
        version = hashlib.sha256(decisions.text.encode()).hexdigest()[:16]
        state: Json = {"version": version, "isRebuilt": now is None or now.record != stored.record}
        state["isListGone"] = not self._live.file.exists()
        if flask.request.args.get("version") != version:
            state["examples"] = {decision: decisions.examples(decision) for decision in Decision}
            state["examples"]["proposed"] = decisions.proposed
            state["classes"] = decisions.classes
            state["classNames"] = decisions.class_names
            state["proposedClasses"] = decisions.proposed_classes
            state["droppedBefore"] = decisions.dropped_before
            state["unlabelled"] = len(decisions.unlabelled)
            state["doubted"] = len(decisions.doubted)
        return state

    def lines(self) -> str:
        """Returns the list's lines, the latest first. They include the photos that the dataset was built without."""
        listed = self._live.decisions().listed
        search = flask.request.args.get("search", "").casefold()
        found = [(listed.lines[number - 1], meaning) for number, meaning in reversed(listed.meanings.items())]
        found = [(line, meaning) for line, meaning in found if search in line.casefold()]
        return tiles.template("served_lines.html").render(lines=found[:_MOST_LINES], total=len(found))

    def decide(self) -> Json:
        """A class is `label`, or each example's own in `labels`, or else the proposed one.

        Examples with a decision that the request says to `spare` stay as they are.
        """
        asked = flask.request.get_json()
        examples = self._examples(asked.get("examples"))
        if asked.get("decision") not in (*Decision, None):
            flask.abort(400)
        action = Decision(asked["decision"]) if asked.get("decision") else None
        if action is Decision.RELABEL and not cells.takes_classes(self._findings.stored):
            flask.abort(400)
        labels = asked.get("labels") or {}
        wanted: dict[int, Choice] = {}
        spared = []

        def changes(decisions: Decisions) -> list[LineChange]:
            for example in examples:
                label = str(asked.get("label") or labels.get(str(example)) or "").strip()
                if action is Decision.RELABEL and not label:
                    label = decisions.proposed_classes.get(example, "")
                if not decisions.choice(example).parts.isdisjoint(asked.get("spare", ())):
                    spared.append(example)
                elif label or action is not Decision.RELABEL:
                    wanted[example] = decisions.choice(example).after(action, unicodedata.normalize("NFC", label))
            return decisions.deciding(wanted)

        step = self._live.change(changes)
        now = self._live.decisions()
        done = sum(now.choice(example) == choice for example, choice in wanted.items())
        return {"step": step, "done": done, "spared": len(spared), "heldByOtherLines": len(wanted) - done}

    def take_back_line(self) -> Json:
        line = str(flask.request.get_json().get("line"))
        changes = [LineChange(line, f"# {line}")]
        return {"step": self._live.change(lambda decisions: changes if line in decisions.listed.lines else [])}

    def undo(self, step: int) -> Json:
        if not self._live.undo(step):
            flask.abort(404)
        return {"step": None}


def _application(views: _Views, host: str, secret: str) -> flask.Flask:
    application = flask.Flask(__name__, static_folder=tiles.WEB_FOLDER, static_url_path=f"/{secret}/web")

    @application.before_request
    def refuse_strangers() -> None:
        request = flask.request
        given = request.path.split("/")[1]
        has_secret = secrets.compare_digest(given.encode(), secret.encode())
        is_own_origin = request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        if not (has_secret and is_own_origin and request.headers.get("Host") == host):
            flask.abort(403, "Open the address that `my-datasets report --serve` printed.")

    @application.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    def failed(error: Exception) -> ResponseReturnValue:
        return str(error), 500, {"Content-Type": "text/plain; charset=utf-8"}

    for kind in (DataError, BadPhoto, OSError):
        application.register_error_handler(kind, failed)

    application.get(f"/{secret}/")(views.page)
    application.get(f"/{secret}/values")(views.values)
    application.get(f"/{secret}/matches")(views.matches)
    application.get(f"/{secret}/tiles")(views.tiles)
    application.get(f"/{secret}/copies/<int:picture>")(views.copies)
    application.get(f"/{secret}/pictures/<int:picture>")(views.picture)
    application.get(f"/{secret}/state")(views.state)
    application.get(f"/{secret}/lines")(views.lines)
    application.post(f"/{secret}/decide")(views.decide)
    application.post(f"/{secret}/take-back-line")(views.take_back_line)
    application.post(f"/{secret}/undo/<int:step>")(views.undo)
    return application


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        raise UsageError(f"Port {port} cannot be used ({error.strerror}). --port 0 takes a free one.") from error


def start(
    listener: socket.socket, findings: Findings, live: LiveList, rebuild_command: str, loss: str
) -> tuple[BaseWSGIServer, str]:
    """Returns a server that is ready to run, and its address."""
    port = listener.getsockname()[1]
    host = f"{_HOST}:{port}"
    secret = secrets.token_hex(16)
    application = _application(_Views(findings, live, rebuild_command, loss), host, secret)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # It would print every request.
    return make_server(_HOST, port, application, threaded=True, fd=listener.fileno()), f"http://{host}/{secret}/"
