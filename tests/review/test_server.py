"""What the server answers, and to whom."""

import http.client
import json
import socket
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from helpers import build, numbered, write
from reviewed import listed, served


def ask(address, path="", content=None, **headers):
    url = urllib.parse.urlsplit(address)
    connection = http.client.HTTPConnection(url.netloc, timeout=30)
    body = None if content is None else json.dumps(content)
    target = path if path.startswith("/") else url.path + path
    connection.request("GET" if body is None else "POST", target, body, {"Content-Type": "application/json", **headers})
    response = connection.getresponse()
    return response.status, response.read()


def test_only_the_printed_address_is_answered(flawed):
    drop = {"examples": [0], "decision": "drop"}
    opener = write("open.sh", '#!/bin/sh\necho "$1" > opened.txt\n')
    Path("open.sh").chmod(0o755)
    with served(browser=str(Path(opener).absolute())) as (address, process):
        assert ask(address)[0] == ask(address, "pictures/0")[0] == 200
        assert {one.laddr.ip for one in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
        refused = [
            ask(address, "/"),
            ask(address, "/wrong/pictures/0"),
            ask(address, "/decide", drop),
            ask(address, Host="example.test"),
            ask(address, "decide", drop, Origin="http://example.test"),
            ask(address, "decide", drop, Origin="null"),
        ]
        assert {status for status, _ in refused} == {403}
        absent = ["pictures/7", "pictures/-1", "pictures/cat/good.jpg", "web/../server.py", "undo/0"]
        assert {ask(address, path, {} if "undo" in path else None)[0] for path in absent} == {404}
        assert ask(address, "decide", drop | {"examples": [99]})[0] == 404
        for _ in range(100):
            if Path("opened.txt").exists() and Path("opened.txt").read_text():
                break
            time.sleep(0.1)
    assert listed() == []
    assert Path("opened.txt").read_text().strip() == address


def test_two_servers_on_one_list_lose_no_decision():
    numbered(24)
    build("x", "in")
    with served() as (one, _), served() as (other, _), ThreadPoolExecutor(8) as pool:
        asked = [
            ([one, other][number % 2], "decide", {"examples": [number], "decision": "drop"}) for number in range(24)
        ]
        assert {status for status, _ in pool.map(lambda arguments: ask(*arguments), asked)} == {200}
    assert sorted(listed()) == sorted(f"{number}.jpg" for number in range(24))


def test_a_line_for_side_b_counts_for_its_pair_and_undo_restores_it():
    for side in "ab":
        numbered(2, side + "/{}.jpg")
    build("x", a="a", b="b", kind="paired")
    write("skip.txt", "b:1.jpg # mine\n")
    with served() as (address, _):
        (dropped,) = json.loads(ask(address, "state")[1])["examples"]["drop"]
        step = json.loads(ask(address, "decide", {"examples": [dropped], "decision": "keep"})[1])["step"]
        assert listed() == ["!a:1.jpg"] and "# b:1.jpg # mine" in Path("skip.txt").read_text()
        ask(address, f"undo/{step}", {})
    assert Path("skip.txt").read_text() == "b:1.jpg # mine\n"


def test_serving_needs_a_list_and_a_free_port(flawed, cli):
    assert "--serve --write-excludes x-excludes.txt" in cli("report", "x", "--serve", code=2).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = ["--serve", "--write-excludes", "skip.txt", "--port", taken.getsockname()[1]]
        assert "--port 0" in cli("report", "x", *flags, code=2).err
