"""The installed command on files that pandas, PyArrow, NumPy and SciPy write."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas
import pyarrow
import pyarrow.parquet
import pytest
import scipy.io
import scipy.sparse
from helpers import (
    TICKET_CLASSES,
    TICKET_TOPICS,
    TICKET_VECTORS,
    create_feature_frame,
    create_planted_ratings,
    create_ticket_frame,
    create_word_counts,
    run_failing_tightcut,
    run_tightcut,
    to_rating_edge_list,
)
from sklearn.metrics import adjusted_rand_score

# Writes a frame of tickets to a path.
TicketWriter = Callable[[pandas.DataFrame, Path], None]


def write_frame(frame: pandas.DataFrame, path: Path, **parquet_options: object) -> None:
    """Write ``frame`` in the format that the extension of ``path`` names."""
    if path.suffix == ".parquet":
        frame.to_parquet(path, **parquet_options)
    elif path.suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        frame.to_csv(path, index=False)


def read_frame(path: Path) -> pandas.DataFrame:
    if path.suffix == ".parquet":
        return pandas.read_parquet(path)
    if path.suffix == ".jsonl":
        return pandas.read_json(path, orient="records", lines=True)
    return pandas.read_csv(path)


def expand_vector_column(tickets: pandas.DataFrame) -> pandas.DataFrame:
    """Replace the vector column by one column for each coordinate."""
    return tickets.drop(columns="embedding").join(create_feature_frame())


def write_npz(tickets: pandas.DataFrame, path: Path) -> None:
    np.savez_compressed(path, embedding=TICKET_VECTORS, ticket_id=tickets.ticket_id)


def write_scalar_columns_with_timestamps(tickets: pandas.DataFrame, path: Path) -> None:
    timestamps = pandas.date_range("2024", periods=150, freq="D", unit="ns")
    expand_vector_column(tickets).assign(when=timestamps).to_parquet(path)


def write_ids_as_range_index(tickets: pandas.DataFrame, path: Path) -> None:
    tickets.drop(columns="ticket_id").set_axis(pandas.RangeIndex(7000, 7150)).to_parquet(path)


def write_fixed_size_lists(tickets: pandas.DataFrame, path: Path, dtype: str) -> None:
    vectors = pyarrow.FixedSizeListArray.from_arrays(TICKET_VECTORS.astype(dtype).ravel(), 12)
    pyarrow.parquet.write_table(pyarrow.table({"ticket_id": tickets.ticket_id, "v": vectors}), path)


@pytest.mark.parametrize(
    ("file_name", "write_matrix"), [("counts.npz", scipy.sparse.save_npz), ("counts.mtx", scipy.io.mmwrite)]
)
def test_cut_sparse_file_assigns_empty_rows_to_one_cluster(
    tmp_path: Path, file_name: str, write_matrix: Callable[..., None]
) -> None:
    counts, classes = create_word_counts()
    empty_rows = scipy.sparse.csr_array((5, counts.shape[1]))
    write_matrix(tmp_path / file_name, scipy.sparse.vstack([counts, empty_rows], format="csc"))
    labels_path = tmp_path / "labels.npy"
    run_tightcut("cut", tmp_path / file_name, "--bound", "none", "-o", labels_path, "-k", 4, "--metric", "cosine")
    labels = np.load(labels_path)
    assert adjusted_rand_score(classes, labels[:400]) == 1
    assert len(set(labels[400:])) == 1


@pytest.mark.parametrize(
    ("extension", "write_tickets"),
    [
        pytest.param("parquet", partial(write_frame, compression="snappy", row_group_size=64), id="snappy"),
        pytest.param("parquet", partial(write_frame, compression="zstd", row_group_size=64), id="zstd"),
        pytest.param("parquet", partial(write_frame, compression="gzip", row_group_size=64), id="gzip"),
        pytest.param("parquet", partial(write_fixed_size_lists, dtype="float64"), id="fixed_size_float64"),
        pytest.param("parquet", partial(write_fixed_size_lists, dtype="float16"), id="fixed_size_float16"),
        pytest.param("parquet", write_scalar_columns_with_timestamps, id="scalar_columns"),
        pytest.param("parquet", write_ids_as_range_index, id="range_index"),
        pytest.param("jsonl", write_frame, id="jsonl"),
        pytest.param("npz", write_npz, id="npz"),
    ],
)
def test_cut_reads_ids_and_embeddings_in_each_layout(
    tmp_path: Path, extension: str, write_tickets: TicketWriter
) -> None:
    tickets = create_ticket_frame()
    path = tmp_path / f"tickets.{extension}"
    write_tickets(tickets, path)
    run_tightcut("cut", path, "-k", 3, "--bound", "none", "-o", tmp_path / "labels.csv")
    labels = pandas.read_csv(tmp_path / "labels.csv")
    assert labels.vertex.tolist() == tickets.ticket_id.tolist()
    assert labels.cluster.tolist() == TICKET_CLASSES.tolist()


@pytest.fixture(params=["parquet", "jsonl"])
def vector_file_path(request: pytest.FixtureRequest, tmp_path: Path) -> Path:
    """An output path in each format that supports vector columns."""
    return tmp_path / f"tickets.{request.param}"


def create_frame_with_two_vector_columns() -> pandas.DataFrame:
    return create_ticket_frame().assign(other=list(TICKET_VECTORS))


@pytest.mark.parametrize(
    "vector", [None, TICKET_VECTORS[0, :5], np.full(12, np.nan, np.float32)], ids=["null", "too_short", "nan"]
)
def test_cut_invalid_vector_reports_its_row(vector_file_path: Path, vector: np.ndarray | None) -> None:
    tickets = create_ticket_frame()
    tickets.at[9, "embedding"] = vector
    write_frame(tickets, vector_file_path)
    assert "row 10" in run_failing_tightcut("cut", vector_file_path, "-k", 3)


def test_cut_two_vector_columns_requires_columns_option(vector_file_path: Path) -> None:
    write_frame(create_frame_with_two_vector_columns(), vector_file_path)
    assert "--columns" in run_failing_tightcut("cut", vector_file_path, "-k", 3)
    assert run_tightcut("cut", vector_file_path, "-k", 3, "--columns", "other")["k"] == 3


def test_cut_truncated_file_fails_without_panic(vector_file_path: Path) -> None:
    write_frame(create_frame_with_two_vector_columns(), vector_file_path)
    vector_file_path.write_bytes(vector_file_path.read_bytes()[:-30])
    assert "panicked" not in run_failing_tightcut("cut", vector_file_path, "-k", 3)


@pytest.fixture(params=["parquet", "jsonl", "csv"])
def ticket_table_path(request: pytest.FixtureRequest, tmp_path: Path) -> Path:
    """The tickets in each table format. CSV has no vector columns, so it has one column for each coordinate."""
    path = tmp_path / f"tickets.{request.param}"
    tickets = create_ticket_frame()
    write_frame(expand_vector_column(tickets) if request.param == "csv" else tickets, path, row_group_size=64)
    return path


def test_cut_explain_lists_topic_word_first(ticket_table_path: Path) -> None:
    report = run_tightcut("cut", ticket_table_path, "-k", 3, "--explain")
    assert [cluster["words"][0]["name"] for cluster in report["clusters"]] == TICKET_TOPICS


def test_cut_annotate_appends_cluster_and_firmness_columns(ticket_table_path: Path) -> None:
    output_path = ticket_table_path.with_stem("annotated")
    run_tightcut("cut", ticket_table_path, "-k", 3, "--explain", "--annotate", output_path)
    annotated = read_frame(output_path)
    assert annotated.cluster.tolist() == TICKET_CLASSES.tolist()
    assert annotated.firmness.between(0.9, 1).all()
    expected = read_frame(ticket_table_path)
    if ticket_table_path.suffix == ".csv":
        expected["body"] = "'" + expected.body  # The CSV writer escapes text that starts like a formula.
    pandas.testing.assert_frame_equal(expected, annotated.drop(columns=["cluster", "firmness"]))


@pytest.fixture
def predict_arguments(tmp_path: Path) -> list[object]:
    """The arguments of `predict` before the query file: the first 120 tickets and their labels."""
    training_path = tmp_path / "training.csv"
    labels_path = tmp_path / "labels.csv"
    write_frame(create_feature_frame()[:120], training_path)
    run_tightcut("cut", training_path, "-k", 3, "-o", labels_path)
    return ["predict", training_path, labels_path]


def test_predict_matches_columns_by_name(tmp_path: Path, predict_arguments: list[object]) -> None:
    write_frame(create_feature_frame().iloc[120:, ::-1], tmp_path / "queries.csv")
    assert run_tightcut(*predict_arguments, tmp_path / "queries.csv")["labels"] == TICKET_CLASSES[120:].tolist()


def test_predict_missing_column_reports_its_name(tmp_path: Path, predict_arguments: list[object]) -> None:
    write_frame(create_feature_frame().iloc[120:, 1:], tmp_path / "queries.csv")
    assert '"e0"' in run_failing_tightcut(*predict_arguments, tmp_path / "queries.csv")


def write_ratings(is_rated: np.ndarray, layout: str, directory: Path) -> Path:
    """Write a matrix of users by items in ``layout``, and return the file's path."""
    path = directory / ("ratings.npz" if layout == "npz" else "ratings.csv")
    if layout == "edge_list":
        to_rating_edge_list(is_rated).sample(frac=1, random_state=0).to_csv(path, index=False)
    elif layout == "crosstab":
        pandas.DataFrame(is_rated.astype(int)).add_prefix("i").rename(index="u{}".format).to_csv(path)
    else:
        scipy.sparse.save_npz(path, scipy.sparse.csr_array(is_rated))
    return path


def test_cut_user_item_edge_list_requires_bipartite_option(tmp_path: Path) -> None:
    is_rated, _ = create_planted_ratings()
    assert "--input bipartite" in run_failing_tightcut("cut", write_ratings(is_rated, "edge_list", tmp_path), "-k", 4)


@pytest.mark.parametrize("layout", ["edge_list", "crosstab", "npz"])
def test_cut_bipartite_input_recovers_planted_classes(tmp_path: Path, layout: str) -> None:
    is_rated, classes = create_planted_ratings()
    path = write_ratings(is_rated, layout, tmp_path)
    run_tightcut("cut", path, "-k", 4, "--input", "bipartite", "-o", tmp_path / "labels.csv")
    labels = pandas.read_csv(tmp_path / "labels.csv")
    assert labels.side.value_counts().tolist() == [200, 120]
    assert adjusted_rand_score(classes, labels.cluster) == 1


@pytest.mark.parametrize("layout", ["edge_list", "crosstab", "npz"])
def test_score_bipartite_labels_reproduces_cut(tmp_path: Path, layout: str) -> None:
    is_rated, _ = create_planted_ratings()
    path = write_ratings(is_rated, layout, tmp_path)
    expected = run_tightcut("cut", path, "-k", 4, "--input", "bipartite", "-o", tmp_path / "labels.csv")["cut"]
    report = run_tightcut("score", path, tmp_path / "labels.csv", "--input", "bipartite")
    assert report["cut"] == pytest.approx(expected)
