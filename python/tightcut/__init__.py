"""Balanced graph cuts (NCut, RatioCut, Cheeger) with proved lower bounds.

>>> from sklearn.datasets import load_digits
>>> import tightcut
>>> model = tightcut.TightCut(n_clusters=10).fit(load_digits().data)
>>> model.spectral_bound_ <= model.tightened_bound_ <= model.cut_
True
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._core import __version__

if TYPE_CHECKING:
    from ._estimator import TightCut
    from ._functions import compare, score, verify
    from ._integrations import cluster_anndata, communities
    from ._parts import part_graph
    from ._result import Result, TightCutWarning

__all__ = [
    "Result",
    "TightCut",
    "TightCutWarning",
    "__version__",
    "cluster_anndata",
    "communities",
    "compare",
    "part_graph",
    "score",
    "verify",
]

# The module that defines each public name. It is imported on first access, because importing scikit-learn takes about
# a second, which would delay every start of the command.
_LAZY_IMPORTS = {
    "TightCut": "_estimator",
    "cluster_anndata": "_integrations",
    "communities": "_integrations",
    "compare": "_functions",
    "score": "_functions",
    "verify": "_functions",
    "part_graph": "_parts",
    "Result": "_result",
    "TightCutWarning": "_result",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_IMPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY_IMPORTS[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
