"""The result of a run, and the package's warning category."""

import html
import json
import warnings
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import SolveResult, write_text


class TightCutWarning(UserWarning):
    """A diagnostic about the input or the result, with a suggested fix."""


@dataclass
class RowMetadata:
    """The data about the input rows that the cluster summaries use. The extension module reads these attributes."""

    # The features, as a `Matrix` of the extension module. If None, the summaries list no features.
    feature_matrix: Any = None
    # The name of each column of `feature_matrix`, or an empty list if the columns are unnamed.
    feature_names: list[str] = field(default_factory=list)
    # The text of each row, or an empty list if there is no text column.
    texts: list[str] = field(default_factory=list)
    # The id of each row, as any object that supports indexing by position, or None.
    ids: Any = None


class Result:
    """A partition with its cut and its proved bounds. A notebook displays it as the HTML report.

    Each key of the command's JSON output is available both as an attribute and as an item.

    Attributes
    ----------
    labels : ndarray of shape (n_samples,)
        The cluster of each row.
    firmness : ndarray of shape (n_samples,)
        The fraction of each row's edge weight that lies inside its cluster.
    clusters : list of dict
        A summary of each cluster: its ``typical`` members, and the ``features`` and ``words`` that distinguish it.
    cut : float
        The objective value of the partition.
    spectral_bound, tightened_bound, gap : float or None
        None if the bound was not requested. ``gap`` is also None if the labels violate a constraint.
    status : str
        The reason why the run ended.
    sizes : list of float
        The size of each cluster.
    methods : list of dict
        Only in the result of `compare`: one row for each method, suitable for ``pandas.DataFrame``.
    """

    # Pickles store this class's module, its name and the names of its instance attributes, so none may be renamed.
    def __init__(self, solve_result: SolveResult, metadata: RowMetadata | None = None) -> None:
        self.firmness: NDArray[np.float64] = solve_result.explain_clusters(metadata or RowMetadata())
        # The source of the HTML report. A `SolveResult` cannot be pickled, so a pickle holds the rendered report.
        self._outcome: SolveResult | str = solve_result
        # The parsed JSON report.
        self._figures: dict[str, Any] = json.loads(solve_result.render_json())
        # A sentence that summarizes the gap.
        self._verdict = solve_result.format_gap_summary()
        self.labels: NDArray[np.int32] = solve_result.copy_labels()
        if self._figures["cut"] is None:  # JSON encodes infinity as null.
            self._figures["cut"] = float("inf")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._figures:
            raise AttributeError(f"this result has no attribute {name!r}")
        return self._figures[name]

    def __getitem__(self, name: str) -> Any:
        return self._figures[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._figures]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_outcome": self.to_html()}

    def to_dict(self) -> dict[str, Any]:
        """Return all reported values, as the command's ``--json`` prints them."""
        return dict(self._figures)

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """Return the self-contained HTML report, and also write it to ``path`` unless that is None."""
        page = self._outcome if isinstance(self._outcome, str) else self._outcome.render_html()
        if path is not None:
            write_text(path, page)
        return page

    def _repr_html_(self) -> str:
        escaped_page = html.escape(self.to_html())
        style = "width:100%;height:44rem;border:0"
        return f'<iframe sandbox title="tightcut report" style="{style}" srcdoc="{escaped_page}"></iframe>'

    def __repr__(self) -> str:
        if "modularity" in self._figures:
            keys = ["modularity", "modularity_bound"]
        else:
            keys = ["cut", "tightened_bound", "spectral_bound"]
        metrics = ", ".join(f"{key}={self[key]}" for key in keys)
        return f"Result({metrics}): {self._verdict}"


def finalize_result(
    solve_result: SolveResult,
    certificate_path: str | PathLike[str] | None = None,
    metadata: RowMetadata | None = None,
) -> Result:
    """Emit the run's warnings, save its certificate to ``certificate_path`` unless that is None, and build the result.

    The warnings are attributed to the caller's caller, so only public functions call this one.
    """
    for message in solve_result.format_warnings():
        warnings.warn(message, TightCutWarning, stacklevel=3)
    if certificate_path is not None:
        solve_result.save_certificate(certificate_path)
    return Result(solve_result, metadata)
