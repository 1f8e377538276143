"""Compare balanced k-way partitioning at 3% imbalance with KaMinPar, Mt-KaHyPar and KaHIP.

    benches/peers.sh parts                       generated graphs
    benches/peers.sh parts GRAPH.graph:K ...     unweighted METIS files, each with its number of parts

Each peer is compared with the tightcut effort of similar running time, and each value is tightcut's ÷ the peer's.
Times cover everything from the file to the labels on all cores, excluding the peers' imports. KaHIP's binding is
single-threaded and has no file reader, so only its partitioning is timed.
"""

import json
import statistics
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from harness import TIGHTCUT, run_command


class GeneratedGraph(NamedTuple):
    name: str
    part_count: int
    # The arguments of `tightcut generate`.
    generator_arguments: str


class Peer(NamedTuple):
    name: str
    # The value of tightcut's `--effort` with which the peer is compared.
    effort: str
    # The code for `PEER_SCRIPT_TEMPLATE`. It sets `start_time`, partitions the graph, and sets `cut`.
    code: str


class Ratios(NamedTuple):
    """tightcut's values divided by a peer's."""

    cut: float
    time: float


GENERATED_GRAPHS = [
    GeneratedGraph("grid-2d", 16, "grid --sides 250,160"),
    GeneratedGraph("grid-3d", 8, "grid --sides 40,30,25"),
    GeneratedGraph("planted", 16, "planted -n 20000 -k 16 --noise 0.3"),
    GeneratedGraph("power-law", 8, "power-law -n 20000 --degree 4"),
]
# Each peer runs in a separate process, because their native libraries conflict.
PEER_SCRIPT_TEMPLATE = """
import os, sys, time
path = sys.argv[1]
k = int(sys.argv[2])
thread_count = len(os.sched_getaffinity(0))
{code}
print(cut, time.perf_counter() - start_time)
"""
KAMINPAR_CODE = """
import kaminpar
start_time = time.perf_counter()
graph = kaminpar.load_graph(path, kaminpar.GraphFileFormat.METIS)
partition = kaminpar.KaMinPar(thread_count, kaminpar.default_context()).compute_partition(graph, k, 0.03)
cut = kaminpar.edge_cut(graph, partition)
"""
MTKAHYPAR_CODE = """
import mtkahypar
session = mtkahypar.initialize(thread_count, False)
context = session.context_from_preset(mtkahypar.PresetType.QUALITY)
context.set_partitioning_parameters(k, 0.03, mtkahypar.Objective.CUT)
context.logging = False
start_time = time.perf_counter()
cut = session.graph_from_file(path, context).partition(context).cut()
"""
KAHIP_CODE = """
import itertools, kahip
rows = [[int(token) - 1 for token in line.split()] for line in open(path) if line[0] != "%"][1:]
offsets = [0, *itertools.accumulate(map(len, rows))]
neighbors = list(itertools.chain(*rows))
has_skewed_degrees = max(map(len, rows)) * len(rows) > 20 * len(neighbors)
mode = kahip.STRONGSOCIAL if has_skewed_degrees else kahip.STRONG
start_time = time.perf_counter()
cut = kahip.kaffpa([1] * len(rows), offsets, [1] * len(neighbors), neighbors, k, 0.03, True, 0, mode)[0]
"""
PEERS = [
    Peer("KaMinPar", "fast", KAMINPAR_CODE),
    Peer("Mt-KaHyPar quality", "default", MTKAHYPAR_CODE),
    Peer("KaHIP strong", "strong", KAHIP_CODE),
]


def compare_with_peer(path: str, part_count: str, peer: Peer) -> Ratios:
    options = ["--objective", "edge-cut", "--balance", "3%", "--bound", "none", "--effort", peer.effort, "--json"]
    run = run_command(TIGHTCUT, "cut", path, "-k", part_count, *options)
    peer_run = run_command(sys.executable, "-c", PEER_SCRIPT_TEMPLATE.format(code=peer.code), path, part_count)
    peer_cut, peer_seconds = map(float, peer_run.stdout.split()[-2:])
    return Ratios(cut=json.loads(run.stdout)["cut"] / peer_cut, time=run.seconds / peer_seconds)


def generate_cases(directory: Path) -> list[str]:
    """Write `GENERATED_GRAPHS` to ``directory``, and return them in the form GRAPH.graph:K."""
    cases = []
    for graph in GENERATED_GRAPHS:
        path = directory / f"{graph.name}.graph"
        run_command(TIGHTCUT, "generate", *graph.generator_arguments.split(), "-o", path)
        cases.append(f"{path}:{graph.part_count}")
    return cases


def compute_geometric_mean(ratios: Iterable[Ratios]) -> Ratios:
    cut_ratios, time_ratios = zip(*ratios, strict=True)
    return Ratios(statistics.geometric_mean(cut_ratios), statistics.geometric_mean(time_ratios))


def print_row(title: str, ratios_by_peer: list[Ratios]) -> None:
    cells = " | ".join(f"{ratios.cut:.3f}, {ratios.time:.2f}" for ratios in ratios_by_peer)
    print(f"| {title} | {cells} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        cases = sys.argv[1:] or generate_cases(Path(directory))
        print("| graph (k) | " + " | ".join(f"`{peer.effort}` ÷ {peer.name}: cut, time" for peer in PEERS) + " |")
        print("|---" * (len(PEERS) + 1) + "|")
        rows = []
        for case in cases:
            path, part_count = case.rsplit(":", 1)
            row = [compare_with_peer(path, part_count, peer) for peer in PEERS]
            print_row(f"{Path(path).name.removesuffix('.graph')} ({part_count})", row)
            rows.append(row)
    print_row("geometric mean", [compute_geometric_mean(column) for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
