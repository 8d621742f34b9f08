"""What builds on a local Dask cluster cost the launcher: `python benchmarks/cluster.py PHOTOS [WORK]`"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil
import workloads
from distributed import LocalCluster
from run import OURS, WORK, table


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    moved_bytes: int


def launch(cluster, source, *flags):
    """The cost of the launcher alone. It is looked at 20 times a second."""
    beam = f"runner=DaskRunner,dask_client_address={cluster.scheduler_address}"
    with tempfile.TemporaryDirectory() as out:
        command = [OURS, "build", "x", "--from", source, "--data-dir", out, "--beam", beam, *flags]
        process, start, peak = psutil.Popen(command, stdout=subprocess.DEVNULL), time.perf_counter(), 0
        while process.status() != psutil.STATUS_ZOMBIE:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        io = process.io_counters()
        cost = Cost(time.perf_counter() - start, sum(process.cpu_times()[:2]), peak, io.read_chars + io.write_chars)
        if process.wait():
            sys.exit("The build failed.")
    return cost


def on_loopback(workers):
    return LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def workers(photos, work):
    few, web, rows = workloads.make("web", photos, work, 32), workloads.make("web", photos, work, 4000), []
    size = sum(path.stat().st_size for path in web.iterdir())
    for count in (1, 2):
        with on_loopback(count) as cluster:
            flags = "--size", "256", "--test-fraction", "0.1"
            _, start_up, cost = (launch(cluster, source, *flags) for source in (few, few, web))
        moved = f"{(cost.moved_bytes - start_up.moved_bytes) / size:.1%}"
        rows.append((count, f"{cost.seconds:.1f} s", f"{start_up.seconds:.1f} s", moved))
    table(["workers", "4,000 web photos to 256 px", "32 of them", "bytes through the launcher"], rows)


def scale(photos, work):
    with on_loopback(2) as cluster:
        costs = {count: launch(cluster, workloads.tiny(work, count)) for count in (100_000, 1_000_000)}
    rows = [
        (f"{n:,}", f"{one.seconds:.0f} s", f"{one.cpu_seconds:.0f} s", f"{one.peak_bytes / 1e6:.0f} MB")
        for n, one in costs.items()
    ]
    more = Cost(*((large - small) / 900_000 for small, large in zip(*costs.values(), strict=True)))
    each = (
        "each further photo",
        f"{more.seconds * 1e6:.0f} µs",
        f"{more.cpu_seconds * 1e6:.0f} µs",
        f"{more.peak_bytes:.0f} bytes",
    )
    table(["tiny photos", "time", "the launcher's CPU", "its memory"], [*rows, each])


if __name__ == "__main__":
    for part in (workers, scale):
        part(sys.argv[1], Path(sys.argv[2]) if len(sys.argv) > 2 else WORK)
