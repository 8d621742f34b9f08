"""The share of the CPU time that holds the GIL, sampled by py-spy: `python benchmarks/gil.py PHOTOS`"""

import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import workloads
from run import OURS, WORK, output_of, table

RATE = 200
READ = """
import my_datasets
epoch = my_datasets.cyclegan_batches("x", batch_size=8, data_dir={data!r}, {options})
for number in range({epochs}):
    for _ in epoch:
        pass
    if number == 0:
        print(flush=True)
"""


THUMBNAILS = """
import my_datasets
epoch = my_datasets.batches("z", batch_size=128, size=28, fit="patch", augment=True, framework="numpy", data_dir={!r})
for number in range(21):
    for _ in epoch:
        pass
    if number == 0:
        print(flush=True)
"""


def share(command, after_a_line, pictures):
    """Samples until the process ends."""
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    if after_a_line:
        process.stdout.readline()
    before = sum(process.cpu_times()[:2])
    with tempfile.NamedTemporaryFile("r") as samples:
        flags = ["--gil", "--nonblocking", "--rate", RATE, "--format", "raw", "--output", samples.name]
        output_of(Path(OURS).with_name("py-spy"), "record", "--pid", process.pid, *flags)
        held = sum(int(line.rpartition(" ")[2]) for line in samples) / RATE
    part = held / (sum(process.cpu_times()[:2]) - before)
    process.wait()
    return f"{held / pictures * 1e6:.0f} µs, {part:.0%}"


def shares(photos, workload, data):
    few, many = workloads.make(workload, photos, WORK, 1000), workloads.make(workload, photos, WORK)
    output_of(OURS, "build", "x", "--a", few, "--b", few, "--data-dir", data)
    found = {
        "building": share([OURS, "build", "y", "--from", many, "--data-dir", data], False, workloads.COUNTS[workload])
    }
    for options, epochs in (
        ("framework='tf'", 4),
        ("framework='numpy'", 4),
        ("framework='numpy', cache='decoded'", 25),
    ):
        found[f"`{options}`"] = share(
            [sys.executable, "-c", READ.format(data=data, options=options, epochs=epochs)], True, 2000 * (epochs - 1)
        )
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        small, web = (shares(sys.argv[1], workload, scratch) for workload in ("small", "web"))
        output_of(OURS, "build", "z", "--from", workloads.make("thumbnails", sys.argv[1], WORK), "--data-dir", scratch)
        print("thumbnails:", share([sys.executable, "-c", THUMBNAILS.format(scratch)], True, 20 * 20_000))
    table(
        ["time with the GIL: a picture, and of all CPU time", "small", "web"],
        [(one, small[one], web[one]) for one in small],
    )
