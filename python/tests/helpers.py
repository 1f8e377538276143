"""Datasets and helper functions that several test modules use."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import networkx
import numpy as np
import pandas
import pytest
import scipy.sparse
from sklearn.datasets import make_moons

PROJECT_ROOT = Path(__file__).parents[2]
# The `tightcut` command that was installed with the package.
COMMAND_PATH = Path(sys.executable).with_name("tightcut")

# 200 points on two interleaved half circles, and the half circle of each.
MOONS, MOON_CLASSES = make_moons(200, noise=0.12, random_state=0)
# 80 points in two Gaussian clusters of 40, in 6 dimensions.
BLOBS = np.random.default_rng(0).normal(size=(80, 6)) + np.repeat([0, 2], 40)[:, None]
# The weighted adjacency matrix of Zachary's karate club, with 34 vertices.
KARATE = networkx.to_scipy_sparse_array(networkx.karate_club_graph(), dtype=float)

# The word that distinguishes the texts of each class of tickets.
TICKET_TOPICS = ["refund", "password", "delivery"]
# The class of each of 150 tickets.
TICKET_CLASSES = np.arange(150) % 3
# The embedding of each ticket, in 12 dimensions. Class `c` is shifted along axis `c`.
TICKET_VECTORS = (np.random.default_rng(0).normal(size=(150, 12)) + 9 * np.eye(3, 12)[TICKET_CLASSES]).astype("float32")
# Text that needs escaping: a spreadsheet formula, an HTML tag, quotes, a comma, a line break and a comment marker.
UNSAFE_TEXT = '=1+1 <img src=x onerror=alert(1)> "so",\n# it goes'


def create_ticket_frame() -> pandas.DataFrame:
    """Create a frame with an id column, two text columns and a vector column."""
    texts = [f"{UNSAFE_TEXT} my {TICKET_TOPICS[label]} please" for label in TICKET_CLASSES]
    return pandas.DataFrame(
        {"ticket_id": np.arange(150) + 7000, "body": texts, "desk": "north", "embedding": list(TICKET_VECTORS)}
    )


def create_feature_frame() -> pandas.DataFrame:
    """Create a frame with the coordinates of `TICKET_VECTORS` in the columns e0 to e11."""
    return pandas.DataFrame(TICKET_VECTORS).add_prefix("e")


def create_word_counts() -> tuple[scipy.sparse.csr_array, np.ndarray]:
    """Create a sparse matrix of 400 documents by 3000 words, and the class of each document."""
    document_count = 400
    document_length = 25
    rng = np.random.default_rng(1)
    classes = np.arange(document_count) % 4
    words = classes[:, None] * 700 + rng.integers(0, 80, (document_count, document_length))
    documents = np.repeat(np.arange(document_count), document_length)
    counts = scipy.sparse.csr_array((np.ones(words.size), (documents, words.ravel())), shape=(document_count, 3000))
    return counts, classes


def create_planted_ratings() -> tuple[np.ndarray, list[int]]:
    """Create a boolean matrix of 200 users by 120 items, and the planted class of each user and then of each item."""
    rng = np.random.default_rng(2)
    user_classes = rng.integers(4, size=200)
    item_classes = rng.integers(4, size=120)
    is_rated = rng.random((200, 120)) < np.where(user_classes[:, None] == item_classes, 0.5, 0.01)
    return is_rated, [*user_classes, *item_classes]


def to_rating_edge_list(is_rated: np.ndarray) -> pandas.DataFrame:
    """Convert a matrix of users by items to an edge list, in which user ids and item ids overlap."""
    return pandas.DataFrame(np.argwhere(is_rated), columns=["user_id", "item_id"]).assign(rating=4)


def compute_ncut(adjacency: scipy.sparse.sparray, labels: np.ndarray) -> float:
    """Compute the normalized cut from its definition."""
    W = adjacency.toarray()
    return sum(W[labels == label][:, labels != label].sum() / W[labels == label].sum() for label in set(labels))


def run_tightcut(*arguments: object) -> dict[str, Any]:
    """Run the command, which must succeed, and return its JSON report."""
    command = [COMMAND_PATH, *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def run_failing_tightcut(*arguments: object) -> str:
    """Run the command, which must exit with status 1, and return its standard error."""
    with pytest.raises(subprocess.CalledProcessError) as error_info:
        run_tightcut(*arguments)
    assert error_info.value.returncode == 1
    return error_info.value.stderr
