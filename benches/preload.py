"""Compare METIS's gpmetis with and without tightcut's C library preloaded.

    python benches/preload.py libtightcut_c.so GRAPH.graph:K ... [-- gpmetis options]

The cut is the mean over five seeds, and the time is the median time of the entire process. Both are printed as the
value with the library ÷ the value without it. The balance is the load imbalance factor that gpmetis prints,
at its maximum over all seeds and constraints.
"""

import os
import re
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

# The values of TIGHTCUT_EFFORT to measure.
EFFORTS = ["fast", "default"]
# The values of gpmetis's option -seed.
SEEDS = range(5)


class Summary(NamedTuple):
    """The results of gpmetis on one graph, over all `SEEDS`."""

    mean_cut: float
    median_seconds: float
    max_imbalance_factor: float


def run_gpmetis(case: str, options: list[str], environment: dict[str, str]) -> Summary:
    """Run gpmetis on ``case``, which has the form GRAPH.graph:K, with the additional variables ``environment``."""
    cuts: list[int] = []
    durations: list[float] = []
    imbalance_factors: list[float] = []
    for seed in SEEDS:
        command = ["gpmetis", f"-seed={seed}", *options, *case.rsplit(":", 1)]
        start_time = time.perf_counter()
        process = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)
        durations.append(time.perf_counter() - start_time)
        cuts += map(int, re.findall(r"Edgecut: (\d+)", process.stdout))
        imbalance_factors += map(float, re.findall(r"constraint #\d+: +([\d.]+)", process.stdout))
    return Summary(statistics.mean(cuts), statistics.median(durations), max(imbalance_factors))


def main() -> None:
    arguments = sys.argv[1:]
    separator_index = arguments.index("--") if "--" in arguments else len(arguments)
    library_path, *cases = arguments[:separator_index]
    gpmetis_options = arguments[separator_index + 1 :]

    effort_headers = "".join(f"{effort + ': cut':>14}   time balance" for effort in EFFORTS)
    print(f"{'':30}{'METIS':>9}{'balance':>8}{effort_headers}")
    cut_ratios: dict[str, list[float]] = {effort: [] for effort in EFFORTS}
    time_ratios: dict[str, list[float]] = {effort: [] for effort in EFFORTS}
    for case in cases:
        baseline = run_gpmetis(case, gpmetis_options, {})
        line = f"{os.path.basename(case):30}{baseline.mean_cut:9.0f}{baseline.max_imbalance_factor:8.3f}"
        for effort in EFFORTS:
            environment = {"LD_PRELOAD": os.path.abspath(library_path), "TIGHTCUT_EFFORT": effort}
            preloaded = run_gpmetis(case, gpmetis_options, environment)
            cut_ratio = preloaded.mean_cut / baseline.mean_cut
            time_ratio = preloaded.median_seconds / baseline.median_seconds
            cut_ratios[effort].append(cut_ratio)
            time_ratios[effort].append(time_ratio)
            line += f"{cut_ratio:14.3f}{time_ratio:7.2f}{preloaded.max_imbalance_factor:8.3f}"
        print(line, flush=True)

    for effort in EFFORTS:
        mean_cut_ratio = statistics.geometric_mean(cut_ratios[effort])
        mean_time_ratio = statistics.geometric_mean(time_ratios[effort])
        print(f"{effort}: cut {mean_cut_ratio:.3f}, time {mean_time_ratio:.2f}")


if __name__ == "__main__":
    main()
