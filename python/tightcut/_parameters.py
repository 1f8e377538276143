"""Validation of the user's parameters and labels, and their conversion to the arguments of the extension module."""

import os
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Smallest accepted value of `memory`, in bytes.
MIN_MEMORY_BYTES = 1e6
# Largest accepted value of `n_jobs`.
MAX_THREAD_COUNT = 1024
# Seeds are unsigned 64-bit integers, so they are reduced modulo this value.
SEED_MODULUS = 2**64

# Parameters that must be non-negative integers.
_INTEGER_PARAMETERS = ("n_neighbors", "extra_vectors", "shared")
# Parameters that must be non-negative real numbers.
_REAL_PARAMETERS = ("gamma", "gap", "memory", "radius", "resolution", "time_limit")
# Parameters that must be strings.
_STRING_PARAMETERS = (
    "affinity",
    "objective",
    "method",
    "rounding",
    "spectral",
    "effort",
    "bound",
    "connect",
    "kernel",
    "metric",
    "fusion",
)
# Parameters of the three groups above that may also be None.
_OPTIONAL_PARAMETERS = ("n_neighbors", "shared", "radius", "resolution", "time_limit", "memory", "fusion")
# Parameters that are converted by their truth value.
_BOOLEAN_PARAMETERS = ("standardize", "exact", "connected")


def create_parameter_error(name: str, value: object, expected: str) -> ValueError:
    """Create the error for a parameter's invalid value, in the same form as the errors of the Rust library."""
    return ValueError(f"invalid {name}={value!r}: expected {expected}")


def to_integer_labels(labels: ArrayLike, name: str) -> NDArray[np.int32]:
    """Convert integer-valued labels without renumbering them. ``name`` identifies the argument in errors."""
    values = np.asarray(labels)
    is_numeric_vector = values.ndim == 1 and values.dtype.kind in "biuf"
    if not is_numeric_vector or not np.all((values % 1 == 0) & (abs(values) < 2**31)):
        raise ValueError(
            f"invalid {name} with shape {values.shape} and dtype {values.dtype}: "
            "expected one 32-bit integer for each row"
        )
    return np.ascontiguousarray(values, dtype=np.int32)


def encode_labels(labels: ArrayLike, name: str) -> NDArray[np.int32]:
    """Convert labels of any type. Integers keep their values; strings and objects are numbered in sorted order."""
    values = np.asarray(labels)
    if values.dtype.kind in "OSU":
        _, codes = np.unique(values.astype(str), return_inverse=True)
        values = codes.reshape(values.shape)
    return to_integer_labels(values, name)


def to_vertex_weight_matrix(vertex_weights: ArrayLike | None) -> NDArray[np.float64] | None:
    """Copy ``vertex_weights`` into a matrix with one row for each vertex and one column for each balance constraint."""
    if vertex_weights is None:
        return None
    values = np.array(vertex_weights, dtype=np.float64)
    squeezed = values.squeeze()
    if squeezed.ndim > 2:
        raise ValueError(f"invalid vertex_weights with shape {values.shape}: expected a row of weights for each vertex")
    return squeezed if squeezed.ndim == 2 else values.reshape(-1, 1)


def to_cluster_count(n_clusters: Any) -> int | None:
    """Convert ``n_clusters`` to an integer, or to None for "auto"."""
    if isinstance(n_clusters, Integral) and int(n_clusters) >= 1:
        return int(n_clusters)
    if isinstance(n_clusters, str) and n_clusters == "auto":
        return None
    raise create_parameter_error("n_clusters", n_clusters, 'a positive integer or "auto"')


def to_seed(random_state: Any) -> int:
    """Convert ``random_state`` to a seed. None is the seed 0, and does not advance NumPy's global generator."""
    if random_state is None:
        return 0
    if isinstance(random_state, Integral):
        return int(random_state) % SEED_MODULUS
    if not isinstance(random_state, np.random.RandomState) and random_state is not np.random:
        raise create_parameter_error("random_state", random_state, "an integer, a RandomState or None")
    return int(random_state.randint(2**31))


def to_thread_count(n_jobs: int | None) -> int:
    """Convert ``n_jobs`` to a thread count, where 0 means all cores. Negative values count as in scikit-learn."""
    if n_jobs is None or n_jobs == -1:
        return 0
    if not isinstance(n_jobs, Integral) or n_jobs == 0 or n_jobs > MAX_THREAD_COUNT:
        raise create_parameter_error("n_jobs", n_jobs, f"a nonzero integer of at most {MAX_THREAD_COUNT}, or None")
    if n_jobs > 0:
        return int(n_jobs)
    return max(1, (os.cpu_count() or 1) + 1 + int(n_jobs))


def build_graph_options(params: dict[str, Any]) -> dict[str, Any]:
    """Build the options for graph construction (``GraphOptions`` in the extension module)."""
    options = _validate_params(params) | {"width": _to_optional_string(params["width"])}
    if params["affinity"] != "rbf":
        return options
    if params["gamma"] == 0:
        return options | {"connect": "full", "kernel": "unit"}
    # exp(-gamma·d²) is the Gaussian kernel exp(-d²/(2·width²)) with this width.
    width = (2 * float(params["gamma"])) ** -0.5
    return options | {"connect": "full", "kernel": "gaussian", "width": str(width)}


def build_solver_options(
    params: dict[str, Any], *, fixed: ArrayLike | None = None, keep_certificate: bool = False
) -> dict[str, Any]:
    """Build the options for the solver (``SolverOptions`` in the extension module)."""
    has_resource_limit = params["memory"] is not None or params["time_limit"] is not None
    return _validate_params(params) | {
        "n_clusters": to_cluster_count(params["n_clusters"]) or 0,
        "min_size": _format_size_limit(params["min_size"]),
        "max_size": _format_size_limit(params["max_size"]),
        "balance": _to_optional_string(params["balance"]),
        "targets": _format_target_fractions(params["targets"]),
        "init": _encode_initial_partitions(params["init"]),
        "fixed": None if fixed is None else to_integer_labels(fixed, "fixed"),
        # The bounds compute the embedding anyway, so keeping it adds no work.
        "keep_embedding": params["bound"] != "none" and not has_resource_limit,
        "keep_certificate": keep_certificate,
        "seed": to_seed(params["random_state"]),
    }


def extract_graph_params(recipe: dict[str, Any] | None) -> dict[str, Any]:
    """Return the estimator parameters that rebuild a graph, from the ``recipe`` that its certificate records."""
    if recipe is None:
        return {}
    params = dict(recipe["graph"])
    params["n_neighbors"] = params.pop("neighbours") or None
    params["fusion"] = recipe["fusion"]
    if isinstance(params["width"], dict):
        params["width"] = params["width"]["fixed"]
    elif params["width"] == "auto":
        params["width"] = None
    return params


def _validate_params(params: dict[str, Any]) -> dict[str, Any]:
    """Check that ``params`` has the types that the extension module accepts, and return a copy with boolean flags."""
    unset = {name for name in _OPTIONAL_PARAMETERS if params[name] is None}
    for name in _INTEGER_PARAMETERS:
        if name not in unset and not _is_non_negative(params[name], Integral):
            raise create_parameter_error(name, params[name], "a non-negative integer")
    for name in _REAL_PARAMETERS:
        if name not in unset and not _is_non_negative(params[name], Real):
            raise create_parameter_error(name, params[name], "a non-negative number")
    for name in _STRING_PARAMETERS:
        if name not in unset and not isinstance(params[name], str):
            raise create_parameter_error(name, params[name], "a string")
    if params["n_neighbors"] == 0:
        raise create_parameter_error("n_neighbors", params["n_neighbors"], "a positive integer or None")
    if params["memory"] is not None and params["memory"] < MIN_MEMORY_BYTES:
        raise create_parameter_error("memory", params["memory"], f"at least {MIN_MEMORY_BYTES:.0e} bytes")
    return params | {name: bool(params[name]) for name in _BOOLEAN_PARAMETERS}


def _is_non_negative(value: Any, number_type: Any) -> bool:
    return isinstance(value, number_type) and bool(value >= 0)


def _to_optional_string(value: Any) -> str | None:
    return None if value is None else str(value)


def _encode_initial_partitions(init: ArrayLike | None) -> list[NDArray[np.int32]]:
    """Convert ``init``, which is one partition or a matrix with one partition in each row."""
    if init is None:
        return []
    return [encode_labels(labels, "init") for labels in np.atleast_2d(init)]


def _format_size_limit(limit: Any) -> str | None:
    """Format ``min_size`` or ``max_size``. A number in (0, 1) is a fraction of the total, and becomes a percentage."""
    if isinstance(limit, Real) and 0 < float(limit) < 1:
        return f"{Decimal(str(limit)).scaleb(2)}%"
    return _to_optional_string(limit)


def _format_target_fractions(targets: Any) -> list[str]:
    """Format each cluster's target fraction. ``targets`` holds numbers or strings, or is one comma-separated string."""
    if targets is None:
        return []
    if isinstance(targets, str):
        return targets.split(",")
    return [str(fraction) for fraction in np.ravel(targets)]
