"""The scikit-learn estimator.

Pickles store this module's name, the class names `TightCut` and `_Graph`, and the names of their instance attributes.
None of those may be renamed, because models that earlier releases pickled must still load.
"""

from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _core, _frames, _parameters
from ._core import DEFAULTS
from ._dask_detection import is_dask_array, is_distributed_table
from ._dataset import build_dataset, extract_row_graph, wrap_dask_points
from ._graph_objects import get_vertex_names, is_graph_object, order_vertex_names
from ._inputs import is_view_list, resolve_affinity
from ._matrices import FLOAT_DTYPES, SPARSE_FORMATS, to_core_matrix, to_dense
from ._multistart import search_additional_seeds
from ._result import Result, RowMetadata, finalize_result


class TightCut(ClusterMixin, BaseEstimator):
    """Clustering by a balanced graph cut, with a proved bound on the cut's distance from the optimum.

    ``X`` may be an array, a data frame, a SciPy sparse matrix, a NetworkX or igraph graph, or a list of those, which
    are then views of the same objects. A data frame may hold its features in one column of vectors, and may also have
    text columns. A Dask array of points stays on its workers, which search for the neighbors; only the graph is
    collected.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of clusters. "auto" selects it from the data, or leaves it free if ``objective="modularity"``.
    affinity : {"auto", "nearest_neighbors", "rbf", "precomputed", "precomputed_nearest_neighbors", "bipartite"}
        How X becomes a graph. A NetworkX or igraph graph is always used directly.

        - "auto": like "nearest_neighbors", but rejects a square matrix that could hold pairwise values.
        - "nearest_neighbors": a nearest-neighbor graph of the rows.
        - "rbf": the complete graph of the rows, with weight exp(-gamma·d²) at distance d.
        - "precomputed": X holds similarities.
        - "precomputed_nearest_neighbors": a nearest-neighbor graph from the distances in X. If X is sparse, each row
          holds the distances to its neighbors.
        - "bipartite": the rows and the columns of X are the two sides of a bipartite graph.
    n_neighbors : int or None
        The number of neighbors of each row. None means 12 to 20, depending on the dimension of the data, or 10 with a
        Gaussian kernel.
    gamma : float
        The kernel coefficient of ``affinity="rbf"``, and otherwise unused.
    random_state : int, RandomState or None
        None is the seed 0, so runs are reproducible by default.
    n_jobs : int or None
        The number of threads. None means all cores. Results do not depend on it.
    n_seeds : int
        The number of seeds from which to search. The resulting partitions are recombined. If a Dask client is open,
        the searches run on its workers.
    objective : str
        "auto" is "ncut", with size limits added if the clusters are not well separated. "ncut", "ratio", "ncheeger",
        "cheeger", "asymmetric-cheeger", "minmax", "edge-cut" and "modularity" add no limits.
    resolution : float or None
        The resolution of modularity. None means 1, or the resolution that yields ``n_clusters`` clusters.
    method : {"auto", "spectral", "subspace", "subspace-free", "tv", "multilevel"}
        The algorithm that finds the partition.
    effort : {"default", "fast", "strong"}
        The preset that trades running time for quality.
    bound : {"tight", "spectral", "none"}
        The lower bound to prove.
    gap : float
        The run stops once 1 - bound/cut is at most ``gap``.
    time_limit : float or None
        The time limit of the entire fit, in seconds.
    memory : float or None
        The memory limit of the fit in bytes, excluding X. None plans for 5 GB, and uses more if necessary.
    min_size, max_size : float, str or None
        Limits on each cluster's size: an absolute size such as 100, or a fraction of the total such as 0.05 or "5%".
    balance : float, str or None
        The allowed imbalance, such as 0.03 or "3%". Each cluster's size is at most (1 + balance)·ceil(total/k).
    targets : list of float or str, or None
        Each cluster's target fraction of the total size, such as [0.5, 0.3, 0.2]. ``balance`` is then relative to
        the targets, and defaults to 3%.
    connected : bool
        Whether each cluster must be connected.
    init : array of shape (n_samples,) or (n_partitions, n_samples), or None
        Initial partitions to refine and recombine. The result is never worse than the best of them.
    order : {"appearance", "ids"} or None
        The order of the labels of a NetworkX graph: its node order, which is the default, or by ascending node id.
    rounding, spectral, extra_vectors, connect, radius, shared, kernel, width, metric, standardize, exact, fusion
        See the command-line options of the same names.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row. An isolated vertex has the label -1 if the objective measures clusters by their
        degrees and there is no balance constraint.
    column_labels_ : ndarray of shape (n_features,)
        The cluster of each column, only for ``affinity="bipartite"``. ``result_`` lists the rows, then the columns.
    firmness_ : ndarray of shape (n_samples,)
        The fraction of each row's edge weight that lies inside its cluster. ``result_.clusters`` summarizes each
        cluster.
    n_clusters_ : int
        The number of clusters.
    cut_ : float
        The objective value. For modularity it is 1 - ``result_.modularity``.
    spectral_bound_, tightened_bound_, gap_ : float or None
        None if the bound was not requested.
    result_ : Result
        All reported values, and the HTML report for a notebook.

    Examples
    --------
    >>> import networkx
    >>> model = TightCut(n_clusters=2).fit(networkx.barbell_graph(4, 0))
    >>> model.labels_.tolist(), model.gap_ < 0.01
    ([0, 0, 0, 0, 1, 1, 1, 1], True)
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        affinity: str = "auto",
        n_neighbors: int | None = None,
        gamma: float = 1.0,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        n_seeds: int = 1,
        objective: str = DEFAULTS["objective"],
        resolution: float | None = None,
        method: str = DEFAULTS["method"],
        effort: str = DEFAULTS["effort"],
        bound: str = DEFAULTS["bound"],
        gap: float = DEFAULTS["gap"],
        time_limit: float | None = None,
        memory: float | None = None,
        min_size: float | str | None = None,
        max_size: float | str | None = None,
        balance: float | str | None = None,
        targets: ArrayLike | None = None,
        connected: bool = False,
        init: ArrayLike | None = None,
        rounding: str = DEFAULTS["rounding"],
        spectral: str = DEFAULTS["spectral"],
        extra_vectors: int = DEFAULTS["extra_vectors"],
        connect: str = DEFAULTS["connect"],
        radius: float | None = None,
        shared: int | None = None,
        kernel: str = DEFAULTS["kernel"],
        width: float | str | None = None,
        metric: str = DEFAULTS["metric"],
        standardize: bool = False,
        exact: bool = False,
        fusion: str | None = None,
        order: str | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.gamma = gamma
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.n_seeds = n_seeds
        self.objective = objective
        self.resolution = resolution
        self.method = method
        self.effort = effort
        self.bound = bound
        self.gap = gap
        self.time_limit = time_limit
        self.memory = memory
        self.min_size = min_size
        self.max_size = max_size
        self.balance = balance
        self.targets = targets
        self.connected = connected
        self.init = init
        self.rounding = rounding
        self.spectral = spectral
        self.extra_vectors = extra_vectors
        self.connect = connect
        self.radius = radius
        self.shared = shared
        self.kernel = kernel
        self.width = width
        self.metric = metric
        self.standardize = standardize
        self.exact = exact
        self.fusion = fusion
        self.order = order

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_add_missing_defaults(state))

    def __dir__(self) -> list[str]:
        # Notebooks and scikit-learn read every listed attribute, which would compute the lazy ones.
        pending = self._graph.list_pending_attributes() if "_graph" in self.__dict__ else []
        return [name for name in object.__dir__(self) if name not in pending and hasattr(self, name)]

    def fit(
        self,
        X: Any,
        y: None = None,
        *,
        vertex_weights: ArrayLike | None = None,
        fixed: ArrayLike | None = None,
        certificate: str | PathLike[str] | None = None,
    ) -> "TightCut":
        """Cluster the rows of X.

        Parameters
        ----------
        X
            The points, the graph, or a list of views. See `TightCut`.
        y
            Ignored.
        vertex_weights : array of shape (n_samples,) or (n_samples, n_weights), or None
            The size of each row, to which size limits refer. With several columns, ``balance`` holds for each.
        fixed : array of shape (n_samples,) or None
            The cluster to which each row is fixed, or -1 for a free row.
        certificate : path or None
            The file to which the proof of the bound is saved.
        """
        params = self.get_params(deep=False)
        params["random_state"] = _parameters.to_seed(self.random_state)
        options = _parameters.build_solver_options(params, fixed=fixed, keep_certificate=certificate is not None)
        weight_matrix = _parameters.to_vertex_weight_matrix(vertex_weights)

        is_data_matrix = not (is_view_list(X) or is_graph_object(X) or self._is_pairwise())
        is_bipartite = is_data_matrix and self.affinity == "bipartite"
        is_dask_points = is_dask_array(X) and self.affinity in ("auto", "nearest_neighbors")
        is_local_points = is_data_matrix and not (is_bipartite or is_dask_points)

        original_X = X
        if is_local_points:
            X, metadata = _frames.split_frame(X)
        else:
            metadata = RowMetadata(ids=_get_vertex_ids(X, self.order, is_bipartite))
        # The names of the non-numeric columns, which `predict` drops.
        self._left_out = original_X.columns.difference(X.columns).tolist() if _frames.is_frame(X) else []
        params["affinity"] = resolve_affinity(X, self.affinity, symmetric_is_graph=False)

        feature_indices = None
        if is_local_points:
            has_vector_column = _frames.is_frame(original_X) and not _frames.is_frame(X)
            feature_indices = _frames.find_feature_columns(X)
            metadata.feature_names = _get_feature_names(X, feature_indices)
            X = self._validate_points(X, feature_indices, reset=True)
            if not has_vector_column:  # The cluster summaries do not list the coordinates of a vector.
                metadata.feature_matrix = to_core_matrix(X)
        elif hasattr(X, "shape"):
            validate_data(self, X, skip_check_array=True)
        X = wrap_dask_points(X, params)

        dataset = build_dataset(
            X,
            params,
            cluster_count=_parameters.to_cluster_count(self.n_clusters),
            vertex_weights=weight_matrix,
            certificate_path=certificate,
        )
        options["init"] += search_additional_seeds(dataset, options, self.n_seeds, weight_matrix)
        solve_result = dataset.solve(options)
        result = finalize_result(solve_result, certificate, metadata)
        self._store_result(result, bipartite_row_count=np.shape(X)[0] if is_bipartite else None)

        # The training points for `predict`: a matrix, a `_distributed.Table`, or None for a graph or views.
        self._points: Any = None
        if is_local_points:
            self._points = X.copy()
        elif is_dask_points:
            self._points = X
        # The indices of the feature columns, or None if all columns are features.
        self._features = feature_indices
        params |= {"n_clusters": result.k, "objective": result.objective}
        self._graph = _Graph(dataset, solve_result.copy_embedding(), params, weight_matrix)
        return self

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Assign each row of X to the cluster with the largest weight among its nearest training points."""
        check_is_fitted(self)
        if self._points is None:
            raise ValueError("predict requires a model that was fitted on one table of points, not on a graph or views")
        # Models that release 0.1.0 pickled have neither `_features` nor `_left_out`.
        feature_indices = getattr(self, "_features", None)
        if is_dask_array(X):
            validate_data(self, X, reset=False, skip_check_array=True)
            queries = X if feature_indices is None else X[:, feature_indices]
        else:
            if _frames.is_frame(X):
                X = X.drop(columns=getattr(self, "_left_out", []), errors="ignore")
            X, _ = _frames.split_frame(X)
            queries = self._validate_points(X, feature_indices, reset=False)

        if is_distributed_table(self._points):
            return np.asarray(self._points.predict(to_dense(queries), self.labels_))
        predict_labels = partial(_predict_labels, self._points, self.labels_, self._graph.build_graph_options())
        if is_dask_array(queries):
            from ._distributed import predict_by_chunk

            return predict_by_chunk(partial(predict_labels, thread_count=1), queries)
        return predict_labels(queries, thread_count=_parameters.to_thread_count(self.n_jobs))

    @property
    def affinity_matrix_(self) -> Any:
        """The adjacency matrix of the partitioned graph, as a SciPy CSR array with one row for each sample.

        Identical samples form one vertex, whose edge weights are divided equally among them.
        """
        check_is_fitted(self)
        return self._graph.get_affinity_matrix()

    @property
    def embedding_(self) -> NDArray[np.float32]:
        """The k + extra_vectors lowest generalized eigenvectors, as columns. The first is constant."""
        check_is_fitted(self)
        return self._graph.get_embedding()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self._is_pairwise()
        return tags

    def _is_pairwise(self) -> bool:
        return str(self.affinity).startswith("precomputed")

    def _validate_points(self, X: Any, feature_indices: list[int] | None, reset: bool) -> Any:
        """Run scikit-learn's validation, and return the feature columns as a sparse matrix or a C-ordered array."""
        points = validate_data(self, X, reset=reset, accept_sparse=SPARSE_FORMATS, dtype=FLOAT_DTYPES)
        if feature_indices is not None:
            points = points[:, feature_indices]
        return points if scipy.sparse.issparse(points) else np.ascontiguousarray(points)

    def _store_result(self, result: Result, bipartite_row_count: int | None) -> None:
        """Set the public fitted attributes. ``bipartite_row_count`` is None unless the graph is bipartite."""
        self.result_ = result
        self.labels_ = result.labels[:bipartite_row_count]
        self.firmness_ = result.firmness[:bipartite_row_count]
        if bipartite_row_count is not None:
            self.column_labels_ = result.labels[bipartite_row_count:]
        self.n_clusters_: int = result.k
        self.cut_: float = result.cut
        self.spectral_bound_: float | None = result.spectral_bound
        self.tightened_bound_: float | None = result.tightened_bound
        self.gap_: float | None = result.gap


class _Graph:
    """The graph of a fitted model. Its affinity matrix and its embedding are computed on first access."""

    def __init__(
        self,
        dataset: _core.Dataset,
        embedding: NDArray[np.float32] | None,
        params: dict[str, Any],
        weight_matrix: NDArray[np.float64] | None,
    ) -> None:
        # The dataset, until the affinity matrix is computed and replaces it.
        self._source: Any = dataset
        # The embedding, flattened in row-major order, or None until it is computed.
        self._embedding = embedding
        # The first weight of each row, or None for unit weights.
        self._sizes = None if weight_matrix is None else weight_matrix[:, 0]
        # The parameters of the fit, without its initial partitions and its constraints.
        self._params = params | dict.fromkeys(["init", "min_size", "max_size", "balance", "targets"])
        self._params["connected"] = False

    def __getstate__(self) -> dict[str, Any]:
        # A dataset cannot be pickled.
        return self.__dict__ | {"_source": self.get_affinity_matrix()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _params=_add_missing_defaults(state["_params"]))

    def build_graph_options(self) -> dict[str, Any]:
        """Return the graph options of the fit, which later calls of ``set_params`` do not affect."""
        return _parameters.build_graph_options(self._params)

    def list_pending_attributes(self) -> list[str]:
        """List the model's lazy attributes that have not been computed yet."""
        names = []
        if isinstance(self._source, _core.Dataset):
            names.append("affinity_matrix_")
        if self._embedding is None:
            names.append("embedding_")
        return names

    def get_affinity_matrix(self) -> Any:
        """Return the adjacency matrix with one row for each sample, and compute it on the first call."""
        if isinstance(self._source, _core.Dataset):
            include_self_loops = self._params["objective"] == "modularity"
            self._source = extract_row_graph(self._source, include_self_loops=include_self_loops)
        return self._source

    def get_embedding(self) -> NDArray[np.float32]:
        """Return the embedding with one row for each sample, and compute it if the fit did not keep it."""
        matrix = self.get_affinity_matrix()
        if self._embedding is None:
            params = self._params | {
                "affinity": "precomputed",
                "fusion": None,
                # "edge-cut" requires a size limit, and this one excludes no partition.
                "max_size": "100%",
                "time_limit": None,
                "memory": None,
                "bound": "none",
                "method": "spectral",
                "effort": "fast",
            }
            options = _parameters.build_solver_options(params) | {"keep_embedding": True}
            dataset = build_dataset(matrix, params, vertex_weights=self._sizes)
            self._embedding = dataset.solve(options).copy_embedding()
        return np.asarray(self._embedding).reshape(matrix.shape[0], -1)


def _add_missing_defaults(pickled_state: dict[str, Any]) -> dict[str, Any]:
    """Add the default of each parameter that did not exist in the release that pickled ``pickled_state``."""
    return dict(TightCut().get_params(deep=False)) | pickled_state


def _get_vertex_ids(X: Any, order: str | None, is_bipartite: bool) -> list[Any] | None:
    """Return the vertex ids of a graph or of a data frame that holds one, or None if X has no ids."""
    if is_graph_object(X):
        return order_vertex_names(get_vertex_names(X), order)
    if not _frames.is_frame(X):
        return None
    return [*X.index, *X.columns] if is_bipartite else list(X.index)


def _get_feature_names(X: Any, feature_indices: list[int] | None) -> list[str]:
    """Return the names of a data frame's feature columns, or an empty list for any other X."""
    if not _frames.is_frame(X):
        return []
    names = np.asarray(X.columns)
    if feature_indices is not None:
        names = names[feature_indices]
    return [str(name) for name in names]


def _predict_labels(
    training_points: Any,
    training_labels: NDArray[np.int32],
    graph_options: dict[str, Any],
    queries: Any,
    *,
    thread_count: int,
) -> NDArray[np.int32]:
    # This may run on a Dask worker, where the received labels may be misaligned, so they are copied.
    return _core.predict(
        to_core_matrix(training_points), training_labels.copy(), to_core_matrix(queries), graph_options, thread_count
    )
