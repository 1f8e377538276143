"""Detection of Dask arrays and clients without importing Dask, which is an optional dependency."""

import sys
from typing import Any


def is_dask_array(X: Any) -> bool:
    """Return whether X is a Dask array."""
    return "dask.array" in sys.modules and isinstance(X, sys.modules["dask.array"].Array)


def is_distributed_table(X: Any) -> bool:
    """Return whether X is a `_distributed.Table`."""
    if "dask.array" not in sys.modules:
        return False
    from ._distributed import Table

    return isinstance(X, Table)


def has_dask_client() -> bool:
    """Return whether a Dask client is open."""
    try:
        return "distributed" in sys.modules and sys.modules["distributed"].default_client() is not None
    except ValueError:
        return False
