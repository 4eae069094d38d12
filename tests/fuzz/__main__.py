# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run atheris on each parser in turn: python -m fuzz [SECONDS [PARSER...]]."""

from __future__ import annotations

import argparse
import importlib
import multiprocessing
import shutil
import sys
import tempfile
from pathlib import Path

import atheris

from . import PARSERS


def fuzz(name: str, seconds: int, folder: Path) -> None:
    """libFuzzer ends the process that it runs in."""
    with atheris.instrument_imports(include=["ansible_collections"]):
        parser = importlib.import_module(f"{__package__}.{name}")
    corpus = folder / name
    corpus.mkdir()
    for number, sample in enumerate(parser.samples()):
        (corpus / str(number)).write_bytes(sample)
    limits = [f"-max_total_time={seconds}", "-timeout=20", "-rss_limit_mb=1024", "-max_len=8192"]
    output = ["-verbosity=0", "-print_funcs=0", "-print_final_stats=1", f"-artifact_prefix={folder}/{name}-"]

    def check(data: bytes) -> None:
        try:
            parser.check(data)
        except Exception:
            # A child of multiprocessing ends without the exit handler in which libFuzzer saves the input.
            (folder / f"{name}-crash").write_bytes(data)
            raise

    atheris.Setup([name, str(corpus), *limits, *output], check)
    atheris.Fuzz()


def main() -> int:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("seconds", nargs="?", type=int, default=120, help="for each parser")
    arguments.add_argument("parsers", nargs="*", help=f"any of {', '.join(PARSERS)}")
    options = arguments.parse_args()
    if unknown := set(options.parsers) - set(PARSERS):
        arguments.error(f"no such parser: {', '.join(sorted(unknown))}")
    folder = Path(tempfile.mkdtemp(prefix="nodecert-fuzz-"))
    failed = []
    for name in options.parsers or PARSERS:
        print(f"Fuzzing {name} for {options.seconds} s", flush=True)
        process = multiprocessing.get_context("fork").Process(target=fuzz, args=(name, options.seconds, folder))
        process.start()
        process.join()
        if process.exitcode:
            failed.append(name)
    if failed:
        print(f"Failed: {', '.join(failed)}. The inputs are in {folder}.")
        return 1
    shutil.rmtree(folder)
    print("Nothing failed.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
