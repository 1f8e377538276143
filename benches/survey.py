"""Time every subcommand, method, objective, reader, graph builder and fusion on difficult inputs.

    python benches/survey.py [PATTERN] [--bin PATH] [--keep DIRECTORY]

It prints one line for each command that matches PATTERN. An outlier among similar commands indicates a performance bug.
The first two columns are the seconds of the process and of the library calls inside it. The next three are the seconds
on the same input in memory: of the Python package, if it is installed; of the C library, if it is in the directory of
the binary; and of a peer, which is METIS for balanced k-way partitioning and igraph for modularity.
"""

import ctypes
import importlib.util
import json
import os
import re
import subprocess
import tempfile
import time
import warnings
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import igraph
import networkx
import numpy as np
import samples
import scipy.io
import scipy.sparse
from harness import TIMEOUT_EXIT_STATUS, create_argument_parser, run_command, select_commands

# The arguments of `tightcut generate` for each input file that it writes.
GENERATOR_ARGUMENTS = {
    "cube.mtx": "grid --sides 60,50,40",
    "mesh.mtx": "grid --sides 120,90",
    "path.mtx": "grid --sides 200000",
    "power.mtx": "power-law -n 100000 --degree 8",
    "hubs.mtx": "power-law -n 10000 --degree 4",
    "planted.mtx": "planted -n 100000 -k 10 --noise 0.4",
    "tiny.csv": "moons -n 100",
    "plane.csv": "gaussians -n 200000",
    "wide.npy": "moons -n 30000 --dimension 100",
    "few.npy": "moons -n 3000 --dimension 10",
}
# One graph of each structural class, as alternatives of a template.
GRAPHS = "{cube.mtx path.mtx power.mtx planted.mtx star.npz components.npz weighted.npz 'dense.npy --input affinity'}"
# The row counts of the inputs from `samples`.
SAMPLE_ROW_COUNTS = (200, 50_000)
# The option that disables the bounds.
NO_BOUND = "--bound none"
# The options of the fastest run.
FAST = "--bound none --effort fast"
# Templates for `harness.expand_template`.
COMMAND_TEMPLATES = [
    "graph power.{mtx graph edges csv mtx.gz npz gml graphml net names.csv}",
    f"cut {{tiny.csv plane.csv wide.npy}} -k 4 {FAST}",
    f"cut few.npy -k 2 {{'--metric cosine' '--width silhouette' '--connect mutual' '--connect shared'}} {FAST}",
    f"cut {{'few.npy --connect full' 'plane.csv --connect ball --radius 0.01'}} -k 2 {FAST}",
    f"cut {GRAPHS} -k {{2 10 1000}} {FAST}",
    f"cut {GRAPHS} -k 10 {{'' '{samples.KWAY_OPTIONS}'}} {NO_BOUND}",
    f"cut {GRAPHS} -k 10 --method spectral --bound spectral",
    f"cut {GRAPHS} -k 10 --effort fast",
    f"cut {{mesh.mtx hubs.mtx}} -k 8 --method {{spectral subspace subspace-free tv multilevel}} {NO_BOUND}",
    f"cut {{mesh.mtx hubs.mtx}} -k 8 --objective {{ratio ncheeger cheeger asymmetric-cheeger minmax}} {NO_BOUND}",
    f"cut {{mesh.mtx hubs.mtx}} -k 8 {{--connected '--min-size 5%' '--balance 0' '--effort strong'}} {NO_BOUND}",
    "cut {tiny.csv mesh.mtx hubs.mtx} -k {2 8 2..6}",
    "cut mesh.mtx -k 8 -o labels.txt --certificate proof.npz --report page.html",
    "verify mesh.mtx proof.npz",
    "score mesh.mtx labels.txt",
    "compare mesh.mtx -k 8",
    "cut {200 .}/{mesh.mtx hubs.mtx} --objective {'cheeger -k 2' 'edge-cut --balance 0.03 -k 8' modularity}",
    *(
        samples.instantiate_command(template, row_count)
        for template in samples.COMMAND_TEMPLATES
        for row_count in SAMPLE_ROW_COUNTS
    ),
]
# The input file that `write_inputs` writes last. If it exists, all inputs exist.
LAST_INPUT_PATH = Path("power.names.csv")
# The value that METIS's functions return on success.
METIS_OK = 1


def write_inputs(binary: Path) -> None:
    """Write all input files to the working directory."""
    for row_count in SAMPLE_ROW_COUNTS:
        samples.write_inputs(binary, row_count)
    for file_name, arguments in GENERATOR_ARGUMENTS.items():
        run_command(binary, "generate", *arguments.split(), "-o", file_name)

    rng = np.random.default_rng(0)
    # A mesh whose edge weights span twelve orders of magnitude.
    weighted_mesh = read_upper_triangle("mesh.mtx")
    weighted_mesh.data = 10 ** rng.uniform(-6, 6, weighted_mesh.nnz)
    write_symmetric_matrix("weighted.npz", weighted_mesh)
    leaf_count = 10**6
    leaves = np.arange(1, leaf_count + 1)
    star = scipy.sparse.coo_array(
        (np.ones(leaf_count), (np.zeros_like(leaves), leaves)), shape=(leaf_count + 1, leaf_count + 1)
    )
    write_symmetric_matrix("star.npz", star)
    path_graphs = [np.eye(vertex_count, k=1) for vertex_count in rng.integers(2, 40, 5000)]
    write_symmetric_matrix("components.npz", scipy.sparse.block_diag(path_graphs, "csr"))
    points = rng.normal(size=(2000, 3))
    np.save("dense.npy", np.exp(-((points[:, None] - points) ** 2).sum(2)))

    # The power-law graph in every other format.
    power_law = read_upper_triangle("power.mtx")
    write_symmetric_matrix("power.npz", power_law)
    for extension in ("graph", "edges", "csv", "mtx.gz"):
        run_command(binary, "graph", "power.mtx", "-o", f"power.{extension}")
    named_graph = networkx.relabel_nodes(networkx.from_scipy_sparse_array(power_law), "v{}".format)
    networkx.write_gml(named_graph, "power.gml")
    networkx.write_graphml(named_graph, "power.graphml")
    networkx.write_pajek(named_graph, "power.net")
    LAST_INPUT_PATH.write_text("source,target\n" + "".join(f"{u},{v}\n" for u, v in named_graph.edges))


def read_upper_triangle(path: str) -> Any:
    return scipy.sparse.triu(scipy.io.mmread(path)).astype(float)


def write_symmetric_matrix(path: str, upper_triangle: Any) -> None:
    scipy.sparse.save_npz(path, scipy.sparse.csr_array(upper_triangle + upper_triangle.T))


def load_input(path: str) -> Any:
    readers = {
        ".mtx": lambda: scipy.sparse.csr_array(scipy.io.mmread(path)),
        ".npz": lambda: scipy.sparse.load_npz(path),
        ".npy": lambda: np.load(path),
        ".csv": lambda: np.loadtxt(path, delimiter=",", skiprows=1),
        ".txt": lambda: np.loadtxt(path, dtype=int),
    }
    return readers[Path(path).suffix]()


def convert_flags_to_keywords(command: str, is_sparse: bool) -> dict[str, Any]:
    """Convert the flags of ``command`` to Python keywords. ``is_sparse`` tells whether its first input is sparse."""
    keywords: dict[str, Any] = {}
    for flag, text in re.findall(r" --?([a-z-]+)(?: ([^-]\S*))?", command):
        name = "n_clusters" if flag == "k" else flag.replace("-", "_")
        if not text:
            keywords[name] = True
        elif re.fullmatch(r"[\d.]+", text):
            keywords[name] = json.loads(text)
        else:
            keywords[name] = text
    input_kind = keywords.pop("input", "affinity" if is_sparse else "points")
    keywords["affinity"] = {"affinity": "precomputed", "points": "nearest_neighbors"}.get(input_kind, input_kind)
    if "targets" in keywords:
        keywords["targets"] = keywords["targets"].split(",")
    return keywords


def time_python_package(command: str) -> float | None:
    """Time the equivalent of ``command`` in the Python package. Return None if there is no equivalent or no package."""
    subcommand, *arguments = command.split()
    has_equivalent = subcommand not in ("graph", "predict") and ".." not in command and "-o" not in arguments
    if not has_equivalent or not importlib.util.find_spec("tightcut"):
        return None
    import tightcut

    paths = takewhile(lambda argument: not argument.startswith("-"), arguments)
    inputs = [path if path == "proof.npz" else load_input(path) for path in paths]
    keywords = convert_flags_to_keywords(command, scipy.sparse.issparse(inputs[0]))
    vertex_weights = load_input(keywords.pop("vertex_weights")) if "vertex_weights" in keywords else None
    start_time = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        if subcommand == "cut":
            model = tightcut.TightCut(**{"n_clusters": "auto"} | keywords)
            model.fit(inputs if len(inputs) > 1 else inputs[0], vertex_weights=vertex_weights)
        else:
            getattr(tightcut, subcommand)(*inputs, **keywords)
    return time.perf_counter() - start_time


def time_metis_kway(library: Path | str, adjacency: Any, part_count: int) -> float:
    """Time `METIS_PartGraphKway` in the shared ``library``."""

    def to_pointer(values: Any) -> Any:
        return np.array(values, np.int32).ctypes

    vertex_count = adjacency.shape[0]
    # The keys are the parameter names in metis.h, in order.
    arguments = {
        "nvtxs": to_pointer([vertex_count]),
        "ncon": to_pointer([1]),
        "xadj": to_pointer(adjacency.indptr),
        "adjncy": to_pointer(adjacency.indices),
        "vwgt": None,
        "vsize": None,
        "adjwgt": None,
        "nparts": to_pointer([part_count]),
        "tpwgts": None,
        "ubvec": None,
        "options": None,
        "edgecut": to_pointer([0]),
        "part": to_pointer(np.zeros(vertex_count)),
    }
    partition_kway = ctypes.CDLL(library).METIS_PartGraphKway
    start_time = time.perf_counter()
    status = partition_kway(*arguments.values())
    if status != METIS_OK:
        raise RuntimeError(f"METIS_PartGraphKway in {library} failed with status {status}")
    return time.perf_counter() - start_time


def time_leiden(adjacency: Any) -> float:
    graph = igraph.Graph(edges=np.transpose(scipy.sparse.triu(adjacency).coords))
    start_time = time.perf_counter()
    graph.community_leiden("modularity")
    return time.perf_counter() - start_time


class EquivalentTimes(NamedTuple):
    """The running times of the equivalents of a command. A time is None if there is no equivalent."""

    c_seconds: float | None = None
    peer_seconds: float | None = None


def time_c_library_and_peer(command: str, binary: Path) -> EquivalentTimes:
    """Time the equivalent of ``command`` in the C library and in a peer."""
    library = binary.with_name("libtightcut_c.so")
    graph_path = command.split()[1]
    kway_match = re.search(rf"mtx -k (\d+) {samples.KWAY_OPTIONS} --effort fast", command)
    if kway_match and library.exists():
        adjacency = load_input(graph_path)
        part_count = int(kway_match[1])
        return EquivalentTimes(
            c_seconds=time_metis_kway(library, adjacency, part_count),
            peer_seconds=time_metis_kway("libmetis.so.5", adjacency, part_count),
        )
    if command.endswith(f"mtx --objective modularity {NO_BOUND}"):
        return EquivalentTimes(peer_seconds=time_leiden(load_input(graph_path)))
    return EquivalentTimes()


def format_cell(value: float | None, number_format: str, width: int) -> str:
    return ("" if value is None else format(value, number_format)).rjust(width)


def measure_row(command: str, binary: Path, timeout: int) -> str:
    """Run ``command`` through each interface, and return its line of the table."""
    try:
        run = run_command(binary, *command.split(), "--json", "-q", timeout=timeout)
    except subprocess.CalledProcessError as error:
        reason = "timed out" if error.returncode == TIMEOUT_EXIT_STATUS else error.stderr.splitlines()[0]
        return f"{'':70}{command}: {reason}"
    report = json.loads(run.stdout)
    library_seconds = report.get("seconds", {}).get("total")
    python_seconds = time_python_package(command)
    c_seconds, peer_seconds = time_c_library_and_peer(command, binary)
    durations = [run.seconds, library_seconds, python_seconds, c_seconds, peer_seconds]
    time_cells = " ".join(format_cell(seconds, ".3f", 7) for seconds in durations)
    cut = report.get("cut")
    bound = report.get("tightened_bound")
    quality_cells = format_cell(cut, ".5g", 11) + format_cell(bound / cut if bound else None, ".3f", 11)
    return f"{time_cells}{run.peak_megabytes:7.0f}{quality_cells}  {command}"


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--timeout", type=int, default=60, help="the timeout of each command, in seconds")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.chdir(arguments.keep or temporary_directory)
        if not LAST_INPUT_PATH.exists():
            write_inputs(arguments.bin)
        print("command library  Python       C    peer     MB        cut  bound/cut")
        for command in select_commands(COMMAND_TEMPLATES, arguments.pattern):
            print(measure_row(command, arguments.bin, arguments.timeout), flush=True)


if __name__ == "__main__":
    main()
