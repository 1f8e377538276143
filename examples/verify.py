"""Check a tightcut certificate with a dense eigensolver, using only NumPy and SciPy.

    python examples/verify.py GRAPH.mtx CERTIFICATE.npz

It is intended for graphs with up to a few thousand vertices and without vertex weights.
`tightcut graph INPUT -o GRAPH.mtx` writes the graph of any input. The exit status is 0 if the certificate is valid.

The certificate's dual variables define a matrix C with cut(x) ≥ xᵀCx for every indicator vector x. The bound is a
weighted sum of the lowest eigenvalues of M^-½ C M^-½, where M is the diagonal matrix of the vertex masses.
paper-notes/bound.md derives the formulas, and the symbols here are the same. docs/certificates.md lists the arrays.
"""

import sys
from dataclasses import dataclass

import numpy as np
import scipy.io
import scipy.linalg
import scipy.sparse as sparse

# Objectives in which the mass of a vertex is its degree.
DEGREE_OBJECTIVES = ("ncut", "ncheeger", "minmax", "modularity")
# Objectives in which the mass of a vertex is 1.
SIZE_OBJECTIVES = ("ratio", "cheeger", "asymmetric-cheeger", "edge-cut")


@dataclass
class Certificate:
    """The problem and the dual variables in a certificate, for n vertices, m arcs and R anchors."""

    objective: str
    # The relaxation: "ratio-sum", "cut-sum" or "one-set".
    form: str
    # The number of clusters.
    k: int
    # The minimum cluster size.
    lo: float
    # The maximum cluster size.
    hi: float
    # The resolution of modularity.
    rho: float
    # Whether the masses include the self-loops.
    counts_self_loops: bool
    # The coefficient of each arc's tail vertex, with shape (m,).
    alpha: np.ndarray
    # The coefficient of each anchor on each arc, with shape (m, R).
    beta: np.ndarray
    # The anchors, with shape (n, R).
    Psi: np.ndarray
    # The multipliers of the constraints x_u·⟨ψ_r, x⟩ ≥ 0, with shape (n, R).
    Lambda: np.ndarray
    # The multipliers of the minimum size, with shape (n,).
    gamma: np.ndarray
    # The multipliers of the maximum size, with shape (n,).
    eta: np.ndarray
    # The multipliers of the constraint that the lighter cluster has at most half of the mass, with shape (n,).
    eta_prime: np.ndarray
    # The multipliers of the constraint that each vertex is in one cluster, with shape (n,).
    delta: np.ndarray
    # The multiplier of the variance of the cluster masses.
    nu: float


def parse_certificate(arrays: dict[str, np.ndarray], n: int, m: int) -> Certificate:
    """Parse the arrays of a certificate for n vertices and m arcs. Exit if the dual variables are infeasible."""

    def read_dense_matrix(name: str, shape: tuple[int, int]) -> np.ndarray:
        csr_arrays = (arrays[f"{name}_data"].astype(float), arrays[f"{name}_indices"], arrays[f"{name}_indptr"])
        return sparse.csr_array(csr_arrays, shape).toarray()

    anchor_count = len(arrays["anchors_indptr"]) - 1
    lo, hi = arrays.get("size_limits", (0, n))
    certificate = Certificate(
        # Version 1 of the format may omit these two arrays.
        objective=bytes(arrays.get("objective", b"ncut")).decode(),
        form=bytes(arrays.get("form", b"ratio-sum")).decode(),
        k=int(arrays["k"]),
        lo=lo,
        hi=hi,
        rho=float(arrays.get("resolution", 0)),
        counts_self_loops=bool(arrays.get("self_loops", 0)),
        alpha=arrays["self_shares"].astype(float),
        beta=read_dense_matrix("anchor_shares", (m, anchor_count)),
        Psi=read_dense_matrix("anchors", (anchor_count, n)).T,
        Lambda=read_dense_matrix("multipliers", (n, anchor_count)),
        gamma=arrays.get("lower_multipliers", np.zeros(n)),
        eta=arrays.get("upper_multipliers", np.zeros(n)),
        eta_prime=arrays.get("half_multipliers", np.zeros(n)),
        delta=arrays.get("diagonal", np.zeros(n)),
        nu=float(arrays.get("spread_multiplier", 0)),
    )
    for name in ("alpha", "beta", "Psi", "Lambda", "gamma", "eta", "eta_prime", "rho", "nu"):
        if not np.all(getattr(certificate, name) >= 0):
            sys.exit(f"FAILED: the certificate has a negative number or NaN in {name}")
    vertex_arrays = (certificate.gamma, certificate.eta, certificate.eta_prime, certificate.delta)
    if certificate.alpha.shape != (m,) or any(array.shape != (n,) for array in vertex_arrays):
        sys.exit("FAILED: the certificate is for a graph of another size")
    return certificate


def build_quadratic_form(W: sparse.csr_array, certificate: Certificate) -> np.ndarray:
    """Build the matrix C of section 1, before symmetrization."""
    arcs = W.sorted_indices().tocoo()
    n = W.shape[0]
    m = arcs.nnz
    # Scale the coefficients of each arc, and each anchor, down to a sum of at most 1, as Lemma 1 requires.
    weights = arcs.data / np.maximum(1, certificate.alpha + certificate.beta.sum(axis=1))
    Psi = certificate.Psi / np.maximum(1, certificate.Psi.sum(axis=0))

    tails = sparse.csr_array((np.ones(m), (arcs.row, np.arange(m))), (n, m))
    heads = sparse.csr_array((np.ones(m), (arcs.col, np.arange(m))), (n, m))
    incidence = tails - heads
    S = (incidence @ sparse.diags_array(weights * certificate.alpha) @ tails.T).toarray()
    U = incidence @ (weights[:, None] * certificate.beta) - certificate.Lambda
    size_limit_diagonal = certificate.lo * certificate.gamma - certificate.hi * certificate.eta
    size_limit_term = np.diag(size_limit_diagonal) - (certificate.gamma - certificate.eta)[:, None]
    return S + U @ Psi.T + size_limit_term


def normalize_by_mass(C: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Return the symmetric part of M^-½ C M^-½, without the vertices of mass 0."""
    is_active = masses > 0
    sqrt_masses = np.sqrt(masses[is_active])
    return ((C + C.T) / 2)[np.ix_(is_active, is_active)] / np.outer(sqrt_masses, sqrt_masses)


def estimate_rounding_error(W: sparse.csr_array, masses: np.ndarray, certificate: Certificate) -> float:
    """Roughly bound the rounding error of one eigenvalue, from the magnitude of the terms before they cancel."""
    n = W.shape[0]
    row_magnitudes = (
        4 * W.sum(axis=1)
        + certificate.Lambda.sum(axis=1)
        + (n + certificate.hi) * (certificate.gamma + certificate.eta)
        + masses.sum() * certificate.eta_prime
        + abs(certificate.delta)
    )
    is_active = masses > 0
    norm_estimate = (row_magnitudes[is_active] / masses[is_active]).max() + certificate.rho + certificate.nu
    return (16 + np.sqrt(n)) * np.finfo(float).eps * norm_estimate


def compute_ratio_sum_bound(C: np.ndarray, masses: np.ndarray, certificate: Certificate, error: float) -> float:
    """Bound Σ cut/a by Theorem 2, and convert that to a bound on the objective by section 6."""
    k = certificate.k
    A = normalize_by_mass(C, masses)
    sqrt_masses = np.sqrt(masses[masses > 0])
    s = sqrt_masses / np.linalg.norm(sqrt_masses)
    complement_basis = scipy.linalg.null_space(s[None, :])
    eigenvalues = np.linalg.eigvalsh(complement_basis.T @ A @ complement_basis)
    bound = max(0, s @ A @ s + eigenvalues[: k - 1].sum() - k * error)
    if certificate.objective == "asymmetric-cheeger":
        return bound * (1 / max(1, k - 1))
    if certificate.objective == "edge-cut":
        return bound * (max(certificate.lo, 1) / 2)
    if certificate.objective == "minmax":
        return bound / (1 - bound / k)
    return bound


def compute_cut_sum_bound(C: np.ndarray, masses: np.ndarray, certificate: Certificate, error: float) -> float:
    """Bound the edge cut, or 1 - modularity, by Theorem 5."""
    V = masses.sum()
    C_prime = C + (certificate.rho - certificate.nu) * np.outer(masses, masses) / V - np.diag(certificate.delta)
    eigenvalues = np.linalg.eigvalsh(normalize_by_mass(C_prime, masses))
    max_cluster_mass = V if certificate.objective == "modularity" else certificate.hi
    # The total mass goes to the lowest eigenvalues, with at most `max_cluster_mass` for each.
    eigenvalue_weights = np.clip(V - max_cluster_mass * np.arange(len(eigenvalues)), 0, max_cluster_mass)
    constant_term = certificate.delta[masses > 0].sum() + certificate.nu * V / certificate.k
    F = constant_term + eigenvalue_weights @ (eigenvalues - error)
    return F / V if certificate.objective == "modularity" else F / 2


def compute_one_set_bound(C: np.ndarray, masses: np.ndarray, certificate: Certificate, error: float) -> float:
    """Bound a Cheeger objective with two clusters by Theorem 6."""
    V = masses.sum()
    A = normalize_by_mass(C + np.outer(certificate.eta_prime, masses) - np.diag(V / 2 * certificate.eta_prime), masses)
    return 2 * np.linalg.eigvalsh(A)[0] - 2 * error


def is_form_applicable(certificate: Certificate) -> bool:
    """Return whether the certificate's form bounds its objective."""
    objective = certificate.objective
    if certificate.form == "ratio-sum":
        return objective in DEGREE_OBJECTIVES + SIZE_OBJECTIVES and objective != "modularity"
    if certificate.form == "cut-sum":
        return (objective == "edge-cut" and certificate.rho == 0) or (objective == "modularity" and certificate.nu == 0)
    if certificate.form == "one-set":
        return certificate.k == 2 and objective in ("cheeger", "ncheeger", "asymmetric-cheeger")
    return False


def round_up_bound(bound: float, certificate: Certificate, n: int) -> float:
    """Round ``bound`` up to the next value that the objective can have if all edge weights are integers."""
    if certificate.objective == "edge-cut":
        return np.ceil(bound)
    if certificate.objective == "cheeger" and certificate.k == 2:
        return min(2 * np.ceil(bound / 2 * size) / size for size in range(1, n // 2 + 1))
    return bound


def compute_supported_bound(matrix: sparse.csr_array, arrays: dict[str, np.ndarray]) -> float:
    """Compute the lower bound that the certificate ``arrays`` proves for the graph with the adjacency ``matrix``."""
    symmetric_matrix = matrix.maximum(matrix.T)
    W = sparse.csr_array(sparse.triu(symmetric_matrix, 1) + sparse.tril(symmetric_matrix, -1))
    W.eliminate_zeros()
    n = W.shape[0]

    certificate = parse_certificate(arrays, n, W.nnz)
    problem = f"{certificate.objective} with k = {certificate.k}, sizes from {certificate.lo} to {certificate.hi}"
    print(f"problem: {problem}" + (f" and resolution {certificate.rho}" if certificate.rho else ""))
    if not is_form_applicable(certificate):
        sys.exit(f"FAILED: this certificate in the form {certificate.form} does not bound {certificate.objective}")

    masses = W.sum(axis=1) if certificate.objective in DEGREE_OBJECTIVES else np.ones(n)
    if certificate.objective in DEGREE_OBJECTIVES and certificate.counts_self_loops:
        masses = masses + 2 * matrix.diagonal()
    C = build_quadratic_form(W, certificate)
    error = estimate_rounding_error(W, masses, certificate)
    if certificate.form == "ratio-sum":
        bound = compute_ratio_sum_bound(C, masses, certificate, error)
    elif certificate.form == "cut-sum":
        bound = compute_cut_sum_bound(C, masses, certificate, error)
    else:
        bound = compute_one_set_bound(C, masses, certificate, error)

    if np.all(W.data % 1 == 0):
        bound = round_up_bound(bound, certificate, n)
    return max(0, bound)


def main() -> int:
    matrix = sparse.csr_array(scipy.io.mmread(sys.argv[1]), dtype=float)
    arrays = dict(np.load(sys.argv[2]))
    claimed_bound = float(arrays["bound"])
    supported_bound = compute_supported_bound(matrix, arrays)
    is_valid = claimed_bound <= supported_bound
    print(f"{'verified' if is_valid else 'FAILED'}: claimed {claimed_bound:.12g}, supported {supported_bound:.12g}")
    return 0 if is_valid else 1


if __name__ == "__main__":
    sys.exit(main())
