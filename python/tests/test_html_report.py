"""The command's HTML report, as Chromium renders it."""

import html
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest
from helpers import UNSAFE_TEXT, create_ticket_frame, run_tightcut

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="requires Chromium")

CHROMIUM_FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--dump-dom",
]


class ParsedPage(HTMLParser):
    """The tag names of a page, and the non-blank text nodes of each section by the section's id."""

    def __init__(self, page: str) -> None:
        super().__init__()
        self.tags: set[str] = set()
        self.texts_by_section: dict[str | None, list[str]] = {}
        self._current_texts: list[str] = []
        self.feed(page)

    def handle_starttag(self, tag: str, attributes: list[tuple[str, str | None]]) -> None:
        self.tags.add(tag)
        if tag == "section":
            self._current_texts = self.texts_by_section.setdefault(dict(attributes)["id"], [])

    def handle_data(self, data: str) -> None:
        if text := data.strip():
            self._current_texts.append(text)


class Reports(NamedTuple):
    """The two reports of one run."""

    json: dict[str, Any]
    page: ParsedPage

    @property
    def cluster_table_cells(self) -> list[str]:
        """The cells of the cluster table, six for each row, after the section's title and the six column headers."""
        return self.page.texts_by_section["clusters"][7:]


def render_page(path: Path) -> str:
    """Return the DOM of the page at ``path`` after Chromium has loaded it."""
    command = ["chromium", *CHROMIUM_FLAGS, f"--user-data-dir={path.with_name('profile')}", path.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module")
def reports(tmp_path_factory: pytest.TempPathFactory) -> Reports:
    """The reports on a table whose file name and row ids contain HTML tags."""
    directory = tmp_path_factory.mktemp("report")
    table_path = directory / "<i>points.csv"
    page_path = directory / "report.html"
    points = np.random.default_rng(0).random((300, 2))
    table_path.write_text("id,x,y\n" + "".join(f"<script>{row},{x},{y}\n" for row, (x, y) in enumerate(points)))
    json_report = run_tightcut("cut", table_path, "-k", 3, "--report", page_path)
    return Reports(json_report, ParsedPage(render_page(page_path)))


def test_report_bar_chart_matches_json(reports: Reports) -> None:
    bar_values = [float(text) for text in reports.page.texts_by_section["numbers"][1:6:2]]
    expected = [reports.json["spectral_bound"], reports.json["tightened_bound"], reports.json["cut"]]
    assert bar_values == pytest.approx(expected, rel=1e-5)


def test_report_cluster_sizes_match_json(reports: Reports) -> None:
    assert [int(size) for size in reports.cluster_table_cells[1::6]] == reports.json["sizes"]


def test_report_escapes_file_name_and_row_ids(reports: Reports) -> None:
    assert reports.cluster_table_cells[5].startswith("<script>0")
    assert not reports.page.tags & {"script", "i"}


def test_report_escapes_text_columns(tmp_path: Path) -> None:
    create_ticket_frame().to_parquet(tmp_path / "tickets.parquet")
    run_tightcut("cut", tmp_path / "tickets.parquet", "-k", 3, "--report", tmp_path / "report.html")
    page = render_page(tmp_path / "report.html")
    assert page.count("<article>") == 3
    assert "<img" not in page
    assert page.count(html.escape(UNSAFE_TEXT, quote=False)) == 9
