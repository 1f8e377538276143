"""Compare tightcut with scikit-learn and METIS, and write the table in docs/benchmarks.md.

    benches/peers.sh                     generated graphs; rewrites the table
    benches/peers.sh DIRECTORY [-k K]    every graph file in DIRECTORY; prints the table

Each time covers everything from the file to the labels. scikit-learn's imports are not timed, and the faster of its
two eigensolvers is reported. This script recomputes every cut from the labels.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.io
import scipy.sparse
from harness import PROJECT_ROOT, TIGHTCUT, run_command


class GeneratedInput(NamedTuple):
    name: str
    cluster_count: int
    # The file extension, which selects the format.
    extension: str
    # The arguments of `tightcut generate`.
    generator_arguments: str


class Cuts(NamedTuple):
    """Two objective values of one partition."""

    ncut: float
    edge_cut: float


class TightcutRun(NamedTuple):
    cuts: Cuts
    seconds: float
    peak_megabytes: float
    # The JSON report.
    report: dict[str, Any]


class SklearnRun(NamedTuple):
    seconds: float
    ncut: float
    peak_megabytes: float


GENERATED_INPUTS = [
    GeneratedInput("moons in 20-D", 2, "csv", "moons -n 20000 --dimension 20"),
    GeneratedInput("Gaussians", 4, "csv", "gaussians -n 50000 --noise 0.5"),
    GeneratedInput("planted", 16, "mtx", "planted -n 20000 -k 16 --noise 0.3"),
    GeneratedInput("power law", 8, "mtx", "power-law -n 20000 --degree 4"),
    GeneratedInput("2-D grid", 16, "mtx", "grid --sides 250,160"),
    GeneratedInput("3-D grid", 8, "mtx", "grid --sides 40,30,25"),
]
# Runs scikit-learn's spectral clustering, prints its time in seconds, and writes its labels.
SKLEARN_SCRIPT = """
import sys, time, warnings, numpy, pyamg, scipy.io, sklearn.cluster
warnings.simplefilter("ignore")
graph_path, k, eigen_solver, labels_path = sys.argv[1:]
start_time = time.perf_counter()
W = scipy.sparse.csr_matrix(scipy.io.mmread(graph_path), dtype=float)
labels = sklearn.cluster.spectral_clustering(W, n_clusters=int(k), eigen_solver=eigen_solver, random_state=0)
print(time.perf_counter() - start_time)
numpy.savetxt(labels_path, labels, fmt="%d")
"""
# Timeout of one scikit-learn run, in seconds.
SKLEARN_TIMEOUT = 1800
# Seconds by which the second eigensolver may exceed the time of the first, to allow for the untimed imports.
SKLEARN_TIMEOUT_MARGIN = 3
TABLE_HEADER = [
    "graph (k)",
    "edges",
    "NCut",
    "scikit-learn's NCut ÷ ours",
    "speed-up",
    "`fast`: NCut ÷ default's, speed-up",
    "spectral, tightened bound ÷ cut",
    "time with bounds ÷ scikit-learn's",
    "peak MB: ours, with bounds, scikit-learn",
    "edge cut, time ÷ METIS's (`fast`)",
]


class Benchmark:
    """The runs of all programs on one graph."""

    def __init__(self, input_path: Path, cluster_count: int, working_directory: Path) -> None:
        self.cluster_count = cluster_count
        self.mtx_path = working_directory / "graph.mtx"
        self.metis_path = working_directory / "graph.graph"
        self.labels_path = working_directory / "labels.txt"
        for path in (self.mtx_path, self.metis_path):
            run_command(TIGHTCUT, "graph", input_path, "-o", path)
        self.adjacency = scipy.sparse.coo_array(scipy.io.mmread(self.mtx_path), dtype=float)

    def compute_cuts(self, labels_path: Path | str) -> Cuts:
        labels = np.loadtxt(labels_path, dtype=int)
        source_labels = labels[self.adjacency.row]
        cut_weights = self.adjacency.data * (source_labels != labels[self.adjacency.col])
        cluster_cuts = np.bincount(source_labels, cut_weights)
        volumes = np.bincount(source_labels, self.adjacency.data)
        return Cuts(ncut=(cluster_cuts[volumes > 0] / volumes[volumes > 0]).sum(), edge_cut=cut_weights.sum() / 2)

    def run_tightcut(self, graph_path: Path, options: str) -> TightcutRun:
        run = run_command(
            TIGHTCUT, "cut", graph_path, "-k", self.cluster_count, "-o", self.labels_path, "--json", *options.split()
        )
        return TightcutRun(self.compute_cuts(self.labels_path), run.seconds, run.peak_megabytes, json.loads(run.stdout))

    def run_sklearn(self) -> SklearnRun:
        """Return the run of the faster eigensolver. If both fail, its time is infinite and its other values are NaN."""
        fastest = SklearnRun(seconds=np.inf, ncut=np.nan, peak_megabytes=np.nan)
        for eigen_solver in ("amg", "arpack"):
            arguments = [self.mtx_path, self.cluster_count, eigen_solver, self.labels_path]
            timeout = min(fastest.seconds + SKLEARN_TIMEOUT_MARGIN, SKLEARN_TIMEOUT)
            try:
                run = run_command(sys.executable, "-c", SKLEARN_SCRIPT, *arguments, timeout=timeout)
            except subprocess.CalledProcessError:
                continue  # This eigensolver failed, or is the slower one.
            seconds = float(run.stdout)
            if seconds < fastest.seconds:
                fastest = SklearnRun(seconds, self.compute_cuts(self.labels_path).ncut, run.peak_megabytes)
        return fastest

    def compare_with_metis(self) -> str:
        """Return the table cell with tightcut's edge cut and time ÷ those of METIS, which requires integer weights."""
        if not np.all(self.adjacency.data % 1 == 0):
            return "-"
        metis_seconds = run_command("gpmetis", self.metis_path, self.cluster_count).seconds
        metis_edge_cut = self.compute_cuts(f"{self.metis_path}.part.{self.cluster_count}").edge_cut
        run = self.run_tightcut(self.metis_path, "--objective edge-cut --balance 0.03 --bound none --effort fast")
        return f"{run.cuts.edge_cut / max(metis_edge_cut, 1):.2f}, {run.seconds / metis_seconds:.2f}"

    def measure_row(self, name: str) -> list[str]:
        """Run all programs, and return one cell for each column of `TABLE_HEADER`."""
        sklearn = self.run_sklearn()
        default = self.run_tightcut(self.mtx_path, "--objective ncut --bound none")
        fast = self.run_tightcut(self.mtx_path, "--objective ncut --bound none --effort fast")
        with_bounds = self.run_tightcut(self.mtx_path, "--objective ncut")
        ncut = max(default.cuts.ncut, 1e-300)  # This avoids a division by zero.
        return [
            f"{name} ({self.cluster_count})",
            f"{self.adjacency.nnz // 2:,}",
            f"{ncut:.4g}",
            f"{sklearn.ncut / ncut:.2f}",
            f"{sklearn.seconds / default.seconds:.1f}",
            f"{fast.cuts.ncut / ncut:.2f}, {sklearn.seconds / fast.seconds:.0f}",
            f"{with_bounds.report['spectral_bound'] / ncut:.2f}, {with_bounds.report['tightened_bound'] / ncut:.2f}",
            f"{with_bounds.seconds / sklearn.seconds:.1f}",
            f"{default.peak_megabytes:.0f}, {with_bounds.peak_megabytes:.0f}, {sklearn.peak_megabytes:.0f}",
            self.compare_with_metis(),
        ]


def print_row(cells: list[str]) -> str:
    """Print ``cells`` as a row of a Markdown table, and return that line."""
    line = "| " + " | ".join(cells) + " |"
    print(line, flush=True)
    return line


def benchmark_directory(input_directory: Path, cluster_count: int, working_directory: Path) -> None:
    for path in sorted(input_directory.iterdir()):
        try:
            print_row(Benchmark(path, cluster_count, working_directory).measure_row(path.name))
        except subprocess.CalledProcessError as error:
            print(f"skipped {path.name}: {error.stderr.splitlines()[0]}", file=sys.stderr)


def benchmark_generated_inputs(working_directory: Path) -> list[str]:
    """Print and return one table row for each of `GENERATED_INPUTS`."""
    lines = []
    for generated in GENERATED_INPUTS:
        path = working_directory / f"input.{generated.extension}"
        run_command(TIGHTCUT, "generate", *generated.generator_arguments.split(), "-o", path)
        lines.append(print_row(Benchmark(path, generated.cluster_count, working_directory).measure_row(generated.name)))
    return lines


def replace_documented_table(lines: list[str]) -> None:
    path = PROJECT_ROOT / "docs/benchmarks.md"
    table = "\n".join(["<!-- peers.py -->", *lines, "<!-- end -->"])
    path.write_text(re.sub("<!-- peers.py -->.*<!-- end -->", table, path.read_text("utf-8"), flags=re.S), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", nargs="?", type=Path, help="a directory of graph files")
    parser.add_argument("-k", type=int, default=8, help="the number of clusters for the graphs in the directory")
    arguments = parser.parse_args()
    header_lines = [print_row(TABLE_HEADER), print_row(["---"] * len(TABLE_HEADER))]
    with tempfile.TemporaryDirectory() as working_directory:
        if arguments.directory:
            benchmark_directory(arguments.directory, arguments.k, Path(working_directory))
        else:
            replace_documented_table(header_lines + benchmark_generated_inputs(Path(working_directory)))


if __name__ == "__main__":
    main()
