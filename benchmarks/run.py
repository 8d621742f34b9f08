"""Measures my_datasets beside its peers, and prints the tables of docs/performance.md.

    python benchmarks/run.py PHOTOS [--work DIR] [--repeats 3] [--only builds rebuilds ...]

Every figure is the median of runs that take turns, so that a busy moment hits all contenders alike.
"""

import argparse
import compileall
import contextlib
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata, util
from pathlib import Path

import loaders
import psutil
import workloads

HERE = Path(__file__).parent
OURS = str(Path(sys.executable).with_name("my-datasets"))
WORK = Path(tempfile.gettempdir(), "my_datasets_benchmarks")
SIZED = ("--size", "286", "--fit", "squash")


def peak_memory(process, done):
    peak = 0
    while not done.wait(0.1):
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
    return peak


def timed(*command):
    """The seconds that a command takes, and the peak megabytes of all its processes together."""
    os.sync()  # Otherwise this run pays for writing out the last one's files.
    with tempfile.TemporaryFile() as log:
        start, done = time.perf_counter(), threading.Event()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        with ThreadPoolExecutor(1) as watcher:
            peak = watcher.submit(peak_memory, psutil.Process(process.pid), done)
            process.wait()
            seconds = time.perf_counter() - start
            done.set()
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()[-2000:]}")
    return seconds, peak.result() / 1e6


def output_of(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def peer(*arguments):
    return sys.executable, HERE / "peers.py", *arguments


def table(header, rows):
    print(
        "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]), end="\n\n"
    )


def first_screen(name, data_dir):
    """The seconds until the server prints its address, and those that the requests of a page's first screen take."""
    command = [OURS, "report", name, "--data-dir", data_dir, "--serve", "--write-excludes", data_dir / f"{name}.txt"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"BROWSER": "true"}) as server:
        address = server.stdout.readline().split()[-1]
        ready = time.perf_counter()

        def get(path):
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address + path).read()

        get("")
        examples = json.loads(get("matches"))[:28]
        get("tiles?" + "&".join(f"example={example}" for example in examples))
        for example in examples:
            get(f"pictures/{example}")
        end = time.perf_counter()
        server.kill()
    return ready - start, end - ready


class Bench:
    def __init__(self, photos, work, repeats):
        self.photos, self.work, self.repeats = photos, work, repeats
        self.out = work / "out"

    def folder(self, name, count=None):
        return workloads.make(name, self.photos, self.work, count)

    def ours(self, source, *flags):
        return OURS, "build", "cat_photos", "--from", source, "--data-dir", self.out, *flags

    def clear(self):
        shutil.rmtree(self.out, ignore_errors=True)

    def race(self, commands, fresh=True):
        """Each command's median seconds and megabytes."""
        runs = {name: [] for name in commands}
        for _ in range(self.repeats):
            for name, command in commands.items():
                if fresh:
                    self.clear()
                runs[name].append(timed(*command))
        return {name: tuple(map(statistics.median, zip(*results, strict=True))) for name, results in runs.items()}

    def builds(self):
        columns = []
        for folder in map(self.folder, ("small", "web")):
            commands = {
                "stock `GeneratorBasedBuilder`, no checks": peer("stock_builder", folder, self.out),
                "**ours, full checks**": self.ours(folder),
                "**ours, `--check header`**": self.ours(folder, "--check", "header"),
                "a bare loop: read, hash, decode, checksum, write, sync": peer("bare_loop", folder, self.out),
                "Hugging Face `imagefolder`, no checks": peer("imagefolder", folder, self.out),
                "webdataset, no checks, no shuffle": peer("webdataset", folder, self.out),
            }
            results = list(self.race(commands).values())
            columns.append([f"{s:.1f} s, {results[0][0] / s:.2f}x, {mb:,.0f} MB" for s, mb in results])
        table(["build: time, speed against stock, memory", "small", "web"], zip(commands, *columns, strict=True))

    def resizing(self):
        folder = self.folder("phone")
        results = self.race(
            {"Pillow loop": peer("pillow_resize", folder, self.out), "**ours**": self.ours(folder, "--size", 286)}
        )
        rows = [(name, f"{s:.1f} s", f"{results['Pillow loop'][0] / s:.1f}x") for name, (s, _) in results.items()]
        table(["phone photos to 286 px", "time", "speed"], rows)

    def rebuilds(self):
        small, phone = self.folder("small"), self.folder("phone")
        added, runs = phone / "added.jpg", []
        for _ in range(self.repeats):
            self.clear()
            times = [timed(*self.ours(small))[0] for _ in range(2)]
            self.clear()
            times.append(timed(*self.ours(phone, "--size", 286))[0])
            try:
                added.write_bytes((phone / "000000.jpg").read_bytes() + b"\0")
                times.append(timed(*self.ours(phone, "--size", 286))[0])
                reused = self.shard_bytes()
                timed(*self.ours(phone, "--size", 286, "--force"))
                assert reused == self.shard_bytes(), "a rebuild gave other bytes than a clean build"
            finally:
                added.unlink()
            runs.append(times)
        first, again, phone_first, phone_again = map(statistics.median, zip(*runs, strict=True))
        cases = [
            ("small, nothing changed", first, again),
            ("phone at 286 px, one photo added", phone_first, phone_again),
        ]
        table(
            ["rebuild", "first build", "rebuild", "speed"],
            [(n, f"{a:.2f} s", f"{b:.2f} s", f"{a / b:.1f}x") for n, a, b in cases],
        )

    def small_changes(self):
        web = self.work / "web_classes"
        photos = sorted(self.folder("web").iterdir())
        added = photos[::100]
        runs = []
        for _ in range(self.repeats):
            self.clear()
            shutil.rmtree(web, ignore_errors=True)
            for number, photo in enumerate(photos):
                (web / "xy"[number % 2]).mkdir(parents=True, exist_ok=True)
                if number % 100:
                    os.link(photo, web / "xy"[number % 2] / photo.name)
            times = [timed(*self.ours(web))[0]]
            for photo in added:
                os.link(photo, web / "x" / photo.name)
            times.append(timed(*self.ours(web))[0])
            (web / "x" / added[0].name).rename(web / "y" / added[0].name)
            runs.append([*times, timed(*self.ours(web))[0]])
        first, *again = map(statistics.median, zip(*runs, strict=True))
        cases = zip(["web, 1% added", "web, one label changed"], again, strict=True)
        table(
            ["rebuild", "first build", "rebuild", "share"],
            [(name, f"{first:.1f} s", f"{seconds:.1f} s", f"{seconds / first:.2f}") for name, seconds in cases],
        )

    def shard_bytes(self):
        return [path.read_bytes() for path in sorted(self.out.rglob("*.tfrecord-*"))]

    def scale(self):
        results = self.race({count: self.ours(self.folder("small", count)) for count in (20_000, 200_000)})
        (seconds, memory), (more_seconds, more_memory) = results.values()
        growth = f"{more_seconds / seconds:.1f}x the time, {(more_memory - memory) * 1e6 / 180_000:.0f} bytes a photo"
        rows = [(f"{count:,}", f"{s:.1f} s", f"{mb:.0f} MB") for count, (s, mb) in results.items()]
        table(["small photos", "time", "memory", "growth"], [(*rows[0], ""), (*rows[1], growth)])

    def two_sides(self, workload, count=1000):
        folder = self.folder(workload, count)
        self.clear()
        for name, flags in (("full", ()), ("sized", SIZED)):
            output_of(OURS, "build", name, "--a", folder, "--b", folder, "--data-dir", self.out, *flags)
        return folder

    def compare(self, title, contenders, ours, bare=None):
        """`contenders` gives the peers from a workload's folder. Each of ours is set against the fastest of them."""
        columns = []
        for workload in ("small", "web"):
            theirs = contenders(self.two_sides(workload))
            mine = {label: ("ours", {"data_dir": self.out, **options}) for label, options in ours.items()}
            rates, idle = loaders.race(theirs | (bare or {}) | mine, self.repeats)
            best = max(rates[label] for label in theirs)
            columns.append([f"{rate:,.0f} ({rate / best:.2f}x), {idle[one]:.2f} s" for one, rate in rates.items()])
        table([f"{title}: images/s, and the longest idle end", "small", "web"], zip(rates, *columns, strict=True))

    def stock(self, **options):
        return {
            f"tuned tf.data, {label}": ("tf_data", {"data_dir": self.out, "autotune": autotune, **options})
            for label, autotune in (("autotuned", True), ("fixed threads", False))
        }

    def single(self):
        self.compare("batch size 1", lambda _: self.stock(batch_size=1), {"**tf.data**": {"batch_size": 1}})

    def loading(self):
        def contenders(folder):
            files = {"folder": folder, "batch_size": 8}
            others = {"Grain + OpenCV": ("grain_opencv", files), "PyTorch `DataLoader`": ("torch_loader", files)}
            return self.stock(batch_size=8) | others

        ours = {
            "**tf.data**": {},
            "**numpy**": {"framework": "numpy"},
            "**torch**": {"framework": "torch"},
            "tf.data, `pure_tf`": {"pure_tf": True},
            "tf.data, built at training size": {"name": "sized"},
        }
        self.compare("batch size 8", contenders, {label: {"batch_size": 8, **one} for label, one in ours.items()})

    def classifying(self):
        self.clear()
        classes = self.out / "photos"
        shutil.copytree(self.folder("web", 2000), classes / "photo", copy_function=os.link)
        files = {"folder": classes / "photo", "batch_size": 32}
        output_of(OURS, "build", "classes", "--from", classes, "--data-dir", self.out)
        built = {"data_dir": self.out, "batch_size": 32}
        recipe = {"name": "classes", "size": 224, "augment": ["resized_crop", "flip"], "normalize": "imagenet"}
        races = {
            "torch": {"`DataLoader` with Pillow": ("torch_classifier", files)},
            "tf": {
                f"tuned tf.data, autotune={autotune}": ("tf_classifier", built | {"autotune": autotune})
                for autotune in (True, False)
            },
        }
        rows = []
        for framework, theirs in races.items():
            mine = {f"**ours, {framework}**": ("our_batches", built | recipe | {"framework": framework})}
            rates, idle = loaders.race(theirs | mine, self.repeats)
            best = max(rates[label] for label in theirs)
            rows += [(one, f"{rate:,.0f} ({rate / best:.2f}x), {idle[one]:.2f} s") for one, rate in rates.items()]
        table(["classifier: images/s, and the longest idle end", "web"], rows)

    def thumbnails(self):
        self.clear()
        folder = self.folder("thumbnails")
        output_of(OURS, "build", "classes", "--from", folder, "--data-dir", self.out)
        built = {"data_dir": self.out, "batch_size": 128}
        recipe = {"name": "classes", "size": 28, "fit": "patch", "augment": True}
        stock = {f"tuned tf.data, autotune={on}": ("tf_thumbnails", built | {"autotune": on}) for on in (True, False)}
        others = {"a bare loop": ("BareThumbnails", {"folder": folder, "batch_size": 128})}
        for framework in ("numpy", "torch", "tf"):
            others[f"**ours, {framework}**"] = "our_batches", built | recipe | {"framework": framework}
        rates, _ = loaders.race(stock | others, self.repeats)
        best = max(rates[label] for label in stock)
        table(
            ["32 x 32 pictures", "images/s"],
            [(one, f"{rate:,.0f} ({rate / best:.2f}x)") for one, rate in rates.items()],
        )

    def video(self):
        frames = self.work / "frames"
        frames.mkdir(exist_ok=True)
        long, short = workloads.film(self.photos, self.work, 6), workloads.film(self.photos, self.work, 1)
        clips = self.work / "clips"
        clips.mkdir(exist_ok=True)
        for number in range(6):
            shutil.copyfile(short, clips / f"{number}.mp4")
        cases = [
            ("two minutes", long, 1),
            ("two minutes", long, 10),
            ("six clips of 20 s", clips, 1),
            ("six clips of 20 s", clips, 10),
            ("two minutes with no B-frames", workloads.film(self.photos, self.work, 6, b_frames=0), 1),
        ]
        rows = []
        for name, source, every in cases:
            files = sorted(source.iterdir()) if source.is_dir() else [source]
            inputs = [part for file in files for part in ("-i", file)]
            outputs = [
                part
                for number in range(len(files))
                for part in ("-map", f"{number}:v", "-vf", f"fps=1/{every}", "-q:v", 2, frames / f"{number}_%d.jpg")
            ]
            results = self.race(
                {"ffmpeg": ("ffmpeg", "-y", *inputs, *outputs), "ours": self.ours(source, "--every", every)}
            )
            (theirs, _), (ours, memory) = results.values()
            rows.append((name, every, f"{ours:.1f} s, {memory:.0f} MB", f"{theirs:.1f} s", f"{theirs / ours:.1f}x"))
        table(["1080p H.264", "--every", "ours", "ffmpeg's `fps` filter", "speed"], rows)

    def caching(self):
        ours = {
            "**tf.data**": {},
            "**numpy, float32**": {"framework": "numpy"},
            "**numpy, uint8**": {"framework": "numpy", "value_range": "uint8"},
        }
        for size in (8, 1):
            cached = {label: {"batch_size": size, "cache": "decoded", **one} for label, one in ours.items()}
            bare = {"a bare loop, float32": ("BareCache", {"count": 1000, "batch_size": size})}
            self.compare(
                f"cached, batch size {size}", lambda _, n=size: self.stock(batch_size=n, cache=True), cached, bare
            )

    def memory(self):
        self.two_sides("small", 250)
        rows = []
        for options in ({}, {"cache": "decoded"}, {"framework": "numpy"}):
            with loaders.started("ours", {"data_dir": self.out, "batch_size": 8, **options}) as epoch:
                megabytes = [epoch().megabytes for _ in range(100)]
            rows.append((options or "tf.data", *(f"{megabytes[number - 1]:,.0f}" for number in (10, 50, 100))))
        table(["MB after epoch", 10, 50, 100], rows)

    def inspecting(self):
        columns = []
        for workload in ("small", "web"):
            self.clear()
            built = json.loads(output_of(*self.ours(self.folder(workload), "--json")))["path"]
            commands = {
                "`TFRecordDataset`, counting only": peer("tfrecord_scan", built),
                "**`inspect`**": (OURS, "inspect", built),
            }
            columns.append([f"{s:.1f} s, {mb:.0f} MB" for s, mb in self.race(commands, fresh=False).values()])
        table(["reading every record", "small", "web"], zip(commands, *columns, strict=True))

    def reporting(self):
        self.clear()
        photos = self.folder("crops", 100_000)
        os.environ["XDG_CACHE_HOME"] = str(self.out / "cache")
        report = "report", "cat_photos", "--data-dir", self.out, "--out", self.out / "report.html"
        runs = {}
        output_of(*self.ours(photos, "--force"))
        runs["the first"] = timed(OURS, *report)
        runs["the second"] = timed(OURS, *report)

        added = photos / "added.jpg"
        try:
            shutil.copy(workloads.jpeg_files(self.photos)[0], added)
            output_of(*self.ours(photos))
        finally:
            added.unlink()
        runs["after a photo was added"] = timed(OURS, *report)
        rows = [(name, f"{seconds:.1f} s", f"{memory:.0f} MB") for name, (seconds, memory) in runs.items()]
        table(["`report` on 100,000 crops, one run", "time", "memory"], rows)

        output_of(OURS, "build", "few", "--from", self.folder("crops", 1000), "--data-dir", self.out)
        rows = []
        for name, count in (("few", "1,000"), ("cat_photos", "100,000")):
            runs = [first_screen(name, self.out) for _ in range(self.repeats + 1)][1:]
            rows.append((count, *(f"{statistics.median(times):.2f} s" for times in zip(*runs, strict=True))))
        table(["`--serve`, measured photos", "until the address", "from there to 28 pictures"], rows)


PARTS = (
    "builds",
    "resizing",
    "rebuilds",
    "small_changes",
    "scale",
    "single",
    "loading",
    "classifying",
    "thumbnails",
    "video",
    "caching",
    "memory",
    "inspecting",
    "reporting",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path, help="a folder of JPEGs")
    parser.add_argument("--work", type=Path, default=WORK)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    # pip compiles the peers when it installs them, and does not compile an editable checkout.
    compileall.compile_dir(Path(util.find_spec("my_datasets").origin).parent, quiet=1)
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("tensorflow", "tensorflow-datasets", "pillow"))
    print(
        f"{len(os.sched_getaffinity(0))} cores, {platform.machine()}, Python {platform.python_version()}, {versions}\n"
    )
    bench = Bench(arguments.photos, arguments.work, arguments.repeats)
    for part in arguments.only:
        getattr(bench, part)()
    bench.clear()


if __name__ == "__main__":
    main()
