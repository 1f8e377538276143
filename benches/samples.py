"""Generators for benchmark inputs of any size, and the commands that exercise each feature on those inputs."""

import subprocess
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
import scipy.spatial

# Number of planted clusters in each input that has any.
CLUSTER_COUNT = 10
# Number of words in each document of counts.npz.
DOCUMENT_LENGTH = 40
# The options for balanced k-way partitioning.
KWAY_OPTIONS = "--objective edge-cut --balance 0.03"
# Templates for `harness.expand_template`. The character @ stands for the directory that `write_inputs` creates.
COMMAND_TEMPLATES = [
    "cut @/{mesh.mtx groups.mtx points.npy} -k auto",
    "cut @/{hubs.mtx mesh.mtx} -k 10",
    "cut @/{mesh.mtx groups.mtx hubs.mtx} --objective modularity",
    "cut @/groups.mtx --objective modularity -k 10",
    f"cut @/{{mesh.mtx hubs.mtx}} -k 16 {KWAY_OPTIONS} --effort {{fast default}}",
    f"cut @/mesh.mtx -k 4 {KWAY_OPTIONS} {{'--vertex-weights @/weights.txt' '--targets 0.4,0.3,0.2,0.1' --connected}}",
    "cut @/counts.npz -k 10 --input points --metric cosine",
    "cut @/ratings.npz -k 10 --input bipartite",
    "cut @/points.npy @/other.npy -k 10 --fusion {joined sum product snn coreg learned consensus anchors}",
    "cut @/points.npy -k 10 --explain -o @/labels.txt",
    "predict @/points.npy @/labels.txt @/other.npy",
]


def instantiate_command(command: str, row_count: int) -> str:
    """Make ``command`` read the inputs with ``row_count`` rows. If it is a `cut`, also disable its bounds."""
    command = command.replace("@", str(row_count))
    return f"{command} --bound none" if command.startswith("cut") else command


def generate_word_counts(
    rng: np.random.Generator, topics: np.ndarray, vocabulary_size: int, document_length: int
) -> scipy.sparse.csr_array:
    """Generate one document of ``document_length`` words for each entry of ``topics``, as a matrix of word counts.

    The ranks of the words follow Zipf's law. Half of a document's words use a ranking that all topics have in common,
    and the other half use the ranking of the document's topic.
    """
    document_count = len(topics)
    frequencies = 1 / np.arange(10, vocabulary_size + 10)
    ranks = rng.choice(vocabulary_size, (document_count, document_length), p=frequencies / frequencies.sum())
    topic_rankings = np.array([rng.permutation(vocabulary_size) for _ in range(topics.max() + 1)])
    uses_common_ranking = np.arange(document_length) % 2 == 1
    words = np.where(uses_common_ranking, ranks, topic_rankings[topics[:, None], ranks])
    documents = np.repeat(np.arange(document_count), document_length)
    return scipy.sparse.csr_array(
        (np.ones(words.size, np.float32), (documents, words.ravel())), shape=(document_count, vocabulary_size)
    )


def write_inputs(binary: Path, row_count: int) -> None:
    """Write the inputs with ``row_count`` vertices or rows to a directory of that name, unless they already exist."""
    directory = Path(str(row_count))
    if (directory / "other.npy").exists():  # This file is written last.
        return
    directory.mkdir(exist_ok=True)
    generator_arguments = {"groups.mtx": f"planted -k {CLUSTER_COUNT} --noise 0.3", "hubs.mtx": "power-law --degree 6"}
    for file_name, arguments in generator_arguments.items():
        command = [binary, "generate", *arguments.split(), "-n", str(row_count), "-o", directory / file_name]
        subprocess.run(command, check=True)

    rng = np.random.default_rng(row_count)
    positions = rng.random((row_count, 2))
    classes = rng.integers(CLUSTER_COUNT, size=row_count)
    offsets, neighbors = scipy.spatial.Delaunay(positions).vertex_neighbor_vertices
    mesh = scipy.sparse.csr_array((np.ones(len(neighbors)), neighbors, offsets))
    scipy.io.mmwrite(directory / "mesh.mtx", mesh, field="pattern", symmetry="symmetric")
    np.savetxt(directory / "weights.txt", np.c_[np.ones(row_count), 1 + 9 * positions], fmt="%d")

    scipy.sparse.save_npz(directory / "counts.npz", generate_word_counts(rng, classes, 50_000, DOCUMENT_LENGTH))
    item_count = max(row_count // 5, 2 * CLUSTER_COUNT)
    ratings = generate_word_counts(rng, classes, item_count, DOCUMENT_LENGTH // 4)
    scipy.sparse.save_npz(directory / "ratings.npz", ratings)

    # Two views of the same classes.
    centers = np.random.default_rng(0).normal(size=(CLUSTER_COUNT, 3))
    for file_name in ("points.npy", "other.npy"):
        np.save(directory / file_name, centers[classes] + 0.3 * rng.normal(size=(row_count, 3)))
