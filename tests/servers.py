"""Real servers on loopback: S3, behind a gate that counts requests and injects faults; and a Dask cluster."""

import contextlib
import logging
import os
import subprocess
import threading

from helpers import BIN

_FAULT = "<Error><Code>{}</Code><Message>injected</Message></Error>"
_STATUS = {
    "SlowDown": "503 Slow Down",
    "InternalError": "500 Internal Server Error",
    "AccessDenied": "403 Forbidden",
    "InvalidObjectState": "403 Forbidden",
}


class S3:
    """`fault` takes a request's method and path, and gives an S3 error code to answer with, or None."""

    def __init__(self):
        from moto.server import create_backend_app

        self._moto, self._turn = create_backend_app("s3"), threading.Lock()
        self.requests, self.fault = [], None

    def __call__(self, environ, respond):
        request = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        self.requests.append(request)
        if code := self.fault and self.fault(*request):
            respond(_STATUS[code], [("Content-Type", "application/xml")])
            return [] if request[0] == "HEAD" else [_FAULT.format(code).encode()]
        with self._turn:  # moto's own state is not safe on threads.
            return list(self._moto(environ, respond))


@contextlib.contextmanager
def s3_server():
    """Points this process and its children at the server, with dummy keys and no metadata look-ups."""
    import pytest
    from werkzeug.serving import make_server

    from my_datasets import files

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, s3 := S3(), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        settings = {
            "ENDPOINT_URL": f"http://127.0.0.1:{server.port}",
            "ACCESS_KEY_ID": "dummy",
            "SECRET_ACCESS_KEY": "dummy",
            "DEFAULT_REGION": "us-east-1",
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": os.devnull,
            "SHARED_CREDENTIALS_FILE": os.devnull,
        }
        for name, value in settings.items():
            patch.setenv(f"AWS_{name}", value)
        files._file_system.cache_clear()
        try:
            yield s3
        finally:
            server.shutdown()


def new_bucket():
    import s3fs

    name = f"b{os.urandom(6).hex()}"
    s3fs.S3FileSystem(skip_instance_cache=True).mkdir(name)
    return f"s3://{name}"


def upload(folder, url):
    import s3fs

    s3fs.S3FileSystem(skip_instance_cache=True).put(str(folder), url, recursive=os.path.isdir(folder))
    return url


def download(url):
    """Each object's bytes, by its path below the prefix."""
    import s3fs

    client, prefix = s3fs.S3FileSystem(skip_instance_cache=True), url.removeprefix("s3://") + "/"
    return {name.removeprefix(prefix): client.cat_file(name) for name in client.find(url)}


@contextlib.contextmanager
def dask_cluster(folder, workers=2):
    """A scheduler and its workers, each a process with a folder of its own. Gives a client and the workers."""
    from distributed import Client

    def start(*arguments):
        own = folder / f"node{len(processes)}"
        own.mkdir()
        flags = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [BIN / "dask", *arguments, *flags, "--scheduler-file", folder / "scheduler.json"]
        with (own / "log").open("wb") as log:
            processes.append(
                subprocess.Popen(command, stdout=log, stderr=log, cwd=own, env=os.environ | {"TMPDIR": str(own)})
            )

    processes = []
    try:
        start("scheduler", "--port", "0")
        for _ in range(workers):
            start("worker", "--no-nanny", "--nthreads", "1")
        with Client(scheduler_file=str(folder / "scheduler.json"), timeout=60) as client:
            client.wait_for_workers(workers, timeout=60)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def put(url, data):
    """One object under exactly this key."""
    import s3fs

    s3fs.S3FileSystem(skip_instance_cache=True).pipe_file(url, data)
