"""The command's certificates, checked by examples/verify.py."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import PROJECT_ROOT, run_tightcut

OPTION_SETS = [
    "-k 3",
    "-k 3 --bound spectral",
    "-k 3 --objective minmax",
    "-k 3 --objective asymmetric-cheeger",
    "-k 3 --objective ratio --min-size 30%",
    "-k 3 --objective edge-cut --balance 0.03",
    "-k 3 --objective edge-cut --balance 0.03 --bound spectral",
    "-k 3 --objective modularity --resolution 1.5",
    "-k 2 --objective cheeger",
    "-k 2 --objective ncheeger",
]


@pytest.fixture(scope="module")
def graph_path(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("graph") / "graph.mtx"
    run_tightcut("generate", "power-law", "-n", 400, "--degree", 4, "-o", path)
    return path


@pytest.fixture(scope="module", params=OPTION_SETS)
def certificate_path(
    request: pytest.FixtureRequest, graph_path: Path, tmp_path_factory: pytest.TempPathFactory
) -> Path:
    path = tmp_path_factory.mktemp("certificate") / "proof.npz"
    run_tightcut("cut", graph_path, "--certificate", path, *request.param.split())
    return path


@pytest.fixture
def inflated_certificate_path(certificate_path: Path, tmp_path: Path) -> Path:
    """A copy of the certificate that claims a bound 5% higher."""
    arrays = dict(np.load(certificate_path))
    path = tmp_path / "proof.npz"
    np.savez(path, **(arrays | {"bound": 1.05 * arrays["bound"]}))
    return path


def run_checker(graph_path: Path, certificate_path: Path) -> str:
    command = [sys.executable, PROJECT_ROOT / "examples" / "verify.py", graph_path, certificate_path]
    return subprocess.run(command, capture_output=True, text=True).stdout


def test_checker_accepts_valid_certificate(graph_path: Path, certificate_path: Path) -> None:
    assert "verified" in run_checker(graph_path, certificate_path)


def test_checker_rejects_inflated_bound(graph_path: Path, inflated_certificate_path: Path) -> None:
    assert "FAILED" in run_checker(graph_path, inflated_certificate_path)


def test_verify_command_rejects_inflated_bound(graph_path: Path, inflated_certificate_path: Path) -> None:
    with pytest.raises(subprocess.CalledProcessError) as error_info:
        run_tightcut("verify", graph_path, inflated_certificate_path)
    assert "inflated" in error_info.value.stderr
