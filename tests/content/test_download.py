"""A download of the model that fails says why."""

import http.server
import os
import subprocess
import sys
import threading

import pytest


class Refusing(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(403)

    do_GET = do_HEAD


@pytest.fixture
def refusing_hub():
    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(("offline", "advice"), [("0", "refused it (403)"), ("1", "Offline mode is on")])
def test_the_advice_names_the_cause(offline, advice, refusing_hub, tmp_path):
    settings = {"HF_ENDPOINT": refusing_hub, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": offline}
    download = "from my_datasets.content.weights import Weights; Weights(None).folder()"
    ended = subprocess.run(
        [sys.executable, "-c", download], env=os.environ | settings | {"NO_PROXY": "*"}, capture_output=True, text=True
    )
    message = ended.stderr.rpartition("DataError: ")[2]
    assert advice in message and "connection" not in message
