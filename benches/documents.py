"""Compare the time to cluster a sparse matrix of word counts with the time of scikit-learn's neighbor search.

    python benches/documents.py

It requires a release build, and takes about five minutes, nearly all of them in scikit-learn.
"""

import json
import os
import tempfile
import time

import numpy as np
import scipy.sparse
from harness import TIGHTCUT, run_command
from samples import generate_word_counts
from sklearn.neighbors import NearestNeighbors

# Number of rows.
DOCUMENT_COUNT = 100_000
# Number of columns.
VOCABULARY_SIZE = 100_000
# Number of words in each document.
DOCUMENT_LENGTH = 60
# Number of clusters, both planted and requested.
TOPIC_COUNT = 20


def main() -> None:
    rng = np.random.default_rng(0)
    topics = rng.integers(TOPIC_COUNT, size=DOCUMENT_COUNT)
    counts = generate_word_counts(rng, topics, VOCABULARY_SIZE, DOCUMENT_LENGTH)
    scipy.sparse.save_npz("counts.npz", counts)
    np.save("topics.npy", topics)

    options = f"-k {TOPIC_COUNT} --input points --metric cosine --bound none --truth topics.npy --json".split()
    run = run_command(TIGHTCUT, "cut", "counts.npz", *options)
    accuracy = json.loads(run.stdout)["accuracy"]
    print(f"tightcut: {run.seconds:.1f} s, {run.peak_megabytes:.0f} MB, accuracy {accuracy:.3f}", flush=True)

    start_time = time.perf_counter()
    NearestNeighbors(n_neighbors=20, metric="cosine", n_jobs=-1).fit(counts).kneighbors()
    sklearn_seconds = time.perf_counter() - start_time
    print(f"time ÷ time of scikit-learn's neighbor search: {run.seconds / sklearn_seconds:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as working_directory:
        os.chdir(working_directory)
        main()
