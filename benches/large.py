"""Benchmarks on large inputs.

    python benches/large.py [reading] [growth] [threads]

`reading` compares the file readers with scipy.io.mmread, `growth` measures graphs of 10⁵ to 10⁷ edges, and `threads`
compares two threads with one. Without arguments, all three run.

It requires a release build and 5 GB of memory, and takes about six minutes. Each time is the minimum of a few runs.
"""

import json
import os
import sys
import tempfile
import time
from typing import NamedTuple

import numpy as np
import scipy.io
import scipy.sparse
from harness import TIGHTCUT, run_command


class StageMeasurement(NamedTuple):
    """The resource usage of repeated runs of one command."""

    # The minimum time of the stage over all runs.
    seconds: float
    # The maximum resident set size of the first run.
    peak_megabytes: float


def measure_stage(stage: str, *arguments: object, run_count: int) -> StageMeasurement:
    """Run tightcut ``run_count`` times. ``stage`` is a key of "seconds" in its JSON report."""
    runs = [run_command(TIGHTCUT, *arguments, "--json") for _ in range(run_count)]
    return StageMeasurement(min(json.loads(run.stdout)["seconds"][stage] for run in runs), runs[0].peak_megabytes)


def time_mmread(path: str) -> float:
    start_time = time.perf_counter()
    scipy.io.mmread(path)
    return time.perf_counter() - start_time


def benchmark_reading() -> None:
    # One graph in three files: with unit weights, with weights of up to 6 digits, and with weights of full precision.
    run_command(TIGHTCUT, "generate", "power-law", "-n", 2 * 10**6, "--degree", 10, "-o", "unit.mtx")
    matrix = scipy.sparse.tril(scipy.io.mmread("unit.mtx")).astype(float)
    rng = np.random.default_rng(0)
    matrix.data = rng.integers(1, 10**6, matrix.nnz) / 1000
    scipy.io.mmwrite("short.mtx", matrix, symmetry="symmetric")
    matrix.data = rng.random(matrix.nnz)
    scipy.io.mmwrite("long.mtx", matrix, symmetry="symmetric")

    for name in ("unit", "short", "long"):
        mmread_seconds = min(time_mmread(f"{name}.mtx") for _ in range(5))
        for extension in ("mtx", "graph", "edges", "csv"):
            path = f"{name}.{extension}"
            if extension != "mtx":
                run_command(TIGHTCUT, "graph", f"{name}.mtx", "-o", path)
            seconds = measure_stage("input", "graph", path, run_count=5).seconds
            print(f"{path}: {seconds / mmread_seconds:.2f} of mmread's {mmread_seconds:.2f} s", flush=True)


def benchmark_growth() -> None:
    # The arguments of `tightcut generate` for 10⁵, 10⁶ and 10⁷ edges.
    generator_arguments = {
        "grid": [f"grid --sides {side},{side}" for side in (224, 707, 2236)],
        "planted": [f"planted -n {2 * 10**exponent} -k 16 --noise 0.3" for exponent in (4, 5, 6)],
    }
    for name, arguments_by_size in generator_arguments.items():
        for edge_exponent, arguments in enumerate(arguments_by_size, start=5):
            run_command(TIGHTCUT, "generate", *arguments.split(), "-o", "graph.mtx")
            for effort in ("fast", "default"):
                command = ["cut", "graph.mtx", "-k", 16, "--objective", "ncut", "--bound", "none", "--effort", effort]
                run_count = 3 if effort == "fast" or edge_exponent < 7 else 1
                seconds, peak_megabytes = measure_stage("total", *command, run_count=run_count)
                print(
                    f"{name}, 1e{edge_exponent} edges, {effort}: {seconds:.2f} s, {peak_megabytes:.0f} MB", flush=True
                )


def benchmark_threads() -> None:
    run_command(TIGHTCUT, "generate", "moons", "-n", 20000, "--dimension", 20, "-o", "points.npy")
    for stage, bound in (("search", "none"), ("tightened_bound", "tight")):
        command = ["cut", "points.npy", "-k", 6, "--bound", bound]
        serial_seconds = measure_stage(stage, *command, "--threads", 1, run_count=3).seconds
        parallel_seconds = measure_stage(stage, *command, "--threads", 2, run_count=3).seconds
        print(f"{stage}: {serial_seconds / parallel_seconds:.2f} times as fast on two threads", flush=True)


def main() -> None:
    benchmarks = {"reading": benchmark_reading, "growth": benchmark_growth, "threads": benchmark_threads}
    selected_names = sys.argv[1:] or list(benchmarks)
    for name, run_benchmark in benchmarks.items():
        if name in selected_names:
            run_benchmark()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as working_directory:
        os.chdir(working_directory)
        main()
