import json
import os
import socket
import warnings
from typing import NamedTuple

os.environ.update(
    TF_CPP_MIN_LOG_LEVEL="2", MPLBACKEND="Agg", CUDA_VISIBLE_DEVICES="", NO_PROXY="127.0.0.1", no_proxy="127.0.0.1"
)
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # Importing it would ask the network for a newer release.

import matplotlib  # noqa: F401  Its first import makes a config folder, which no test's own folder should get.
import pytest
from click.testing import CliRunner
from helpers import save, scene
from tensorflow_datasets.core import constants

from my_datasets import DataError, UsageError
from my_datasets.cli import app
from my_datasets.registry import lookup


@pytest.fixture(autouse=True)
def data_dir(tmp_path, tmp_path_factory, monkeypatch):
    """Every test has its own working folder, data folder and config folder, also in the processes it starts."""
    folder = tmp_path / "data"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TFDS_DATA_DIR", str(folder))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("MY_DATASETS_REGISTRY", raising=False)
    monkeypatch.setattr(constants, "DATA_DIR", str(folder))
    monkeypatch.setattr(lookup, "_from_python", {})
    return folder


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        if host not in (None, "", "127.0.0.1", "localhost", "::1"):
            pytest.fail(f"a test tried to reach {host}")
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture(scope="session")
def model():
    """The folder of the pretrained model. It is fetched before `loopback_only` begins."""
    from my_datasets.content.weights import Weights

    return Weights(None).folder()


@pytest.fixture
def embedding_cache(data_dir, tmp_path_factory, monkeypatch):
    """Tests that draw the same pictures embed them once."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "shared_cache"))


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli():
    """Runs the command in this process, for speed. `helpers.run` starts the real one."""

    def invoke(*arguments, code=0):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = CliRunner().invoke(app, list(map(str, arguments)))
        error = result.exception
        if isinstance(error, DataError | UsageError):
            outcome = Outcome(1 if isinstance(error, DataError) else 2, result.stdout, str(error))
        elif error is None or isinstance(error, SystemExit):
            outcome = Outcome(result.exit_code, result.stdout, result.stderr + "".join(str(w.message) for w in caught))
        else:
            raise error
        assert outcome.code == code, outcome
        return outcome

    return invoke


@pytest.fixture
def photos(tmp_path):
    """Six JPEGs of mixed sizes in two class folders."""
    for number in range(6):
        save(tmp_path / "photos" / ("tabby", "black")[number % 2] / f"{number}.jpg", scene(number, 64 + 8 * number, 48))
    return tmp_path / "photos"
