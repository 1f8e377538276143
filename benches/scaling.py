"""Measure how the time and the memory of each feature grow when the input is ten times larger, with `--bound none`.

    python benches/scaling.py [PATTERN] [--bin PATH] [--keep DIRECTORY] [--rows N]

It prints the seconds and the peak MB of the larger run, each followed by its ratio to that of the smaller run.
"""

import os
import tempfile

from harness import create_argument_parser, run_command, select_commands
from samples import COMMAND_TEMPLATES, instantiate_command, write_inputs


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--rows", type=int, default=20_000, help="the number of rows of the smaller input")
    arguments = parser.parse_args()
    small_row_count = arguments.rows
    large_row_count = 10 * arguments.rows
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.chdir(arguments.keep or temporary_directory)
        write_inputs(arguments.bin, small_row_count)
        write_inputs(arguments.bin, large_row_count)
        print("seconds  ratio     MB  ratio")
        for command in select_commands(COMMAND_TEMPLATES, arguments.pattern):
            small = run_command(arguments.bin, *instantiate_command(command, small_row_count).split(), "-q")
            large = run_command(arguments.bin, *instantiate_command(command, large_row_count).split(), "-q")
            time_cells = f"{large.seconds:7.2f}{large.seconds / small.seconds:7.1f}"
            memory_cells = f"{large.peak_megabytes:7.0f}{large.peak_megabytes / small.peak_megabytes:7.1f}"
            print(f"{time_cells}{memory_cells}  {command.replace('@/', '')}", flush=True)


if __name__ == "__main__":
    main()
