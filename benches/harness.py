"""Code that the benchmark scripts have in common: measuring a process, and selecting commands from templates."""

import argparse
import re
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

PROJECT_ROOT = Path(__file__).resolve().parents[1]
# The release build of the command.
TIGHTCUT = PROJECT_ROOT / "target/release/tightcut"
# Exit status of `timeout` when it has stopped the command.
TIMEOUT_EXIT_STATUS = 124


class Measurement(NamedTuple):
    """The output and the resource usage of one process."""

    stdout: str
    # Wall-clock time.
    seconds: float
    # Maximum resident set size.
    peak_megabytes: float


def run_command(*command: object, timeout: float = 3600) -> Measurement:
    """Run and measure ``command``. Raise CalledProcessError if it fails or exceeds ``timeout`` seconds."""
    start_time = time.perf_counter()
    arguments = ["/usr/bin/time", "-f", "%M", "timeout", str(timeout), *map(str, command)]
    process = subprocess.run(arguments, capture_output=True, text=True, check=True)
    seconds = time.perf_counter() - start_time
    peak_kilobytes = int(process.stderr.split()[-1])
    return Measurement(process.stdout, seconds, peak_kilobytes / 1000)


def expand_template(template: str) -> list[str]:
    """Return one command for each combination of the alternatives in ``template``.

    Braces enclose alternatives, which spaces separate. Single quotes enclose an alternative that contains spaces.
    """
    match = re.search("{(.*?)}", template)
    if not match:
        return [template]
    alternatives = [token.strip("'") for token in re.findall(r"'.*?'|\S+", match[1])]
    return [
        command
        for alternative in alternatives
        for command in expand_template(template.replace(match[0], alternative, 1))
    ]


def select_commands(templates: Iterable[str], pattern: str) -> list[str]:
    """Expand ``templates``, and return the commands that match the regular expression ``pattern``."""
    return [command for template in templates for command in expand_template(template) if re.search(pattern, command)]


def create_argument_parser(description: str | None) -> argparse.ArgumentParser:
    """Create a parser with the arguments of a script that runs a list of command templates."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", help="run only the commands that match this regex")
    parser.add_argument("--bin", type=lambda path: Path(path).resolve(), default=TIGHTCUT, help="the tightcut binary")
    parser.add_argument("--keep", type=Path, help="an existing directory that caches the inputs between runs")
    return parser
