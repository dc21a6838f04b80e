"""From the program's end to a printed report, and the size of the file, beside perf."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

from timing import PERF_RECORD, PERF_REPORT, STRATA, output, paired, recorded
from workloads import WORKLOADS


def seconds_after(folder: str, work: list[str], record: list[str], report: list[str]) -> float:
    """The work is followed by a shell that says when it ended."""
    printed = output(folder, *record, "bash", "-c", '"$@" >&2; echo $EPOCHREALTIME', "-", *work)
    subprocess.run(report, cwd=folder, capture_output=True, check=True)
    return time.time() - float(printed)


def main() -> int:
    held = True
    for name, prepare in WORKLOADS.items():
        with tempfile.TemporaryDirectory() as folder:
            after = partial(seconds_after, folder, prepare(folder, 5))
            ours, perf, ratio = paired(partial(after, recorded(), [STRATA, "report", "p.strata"]),
                                       partial(after, PERF_RECORD, PERF_REPORT), rounds=3)
            size, perf_size = (os.path.getsize(f"{folder}/{file}") / 1e6
                               for file in ("p.strata", "perf.data"))
            print(f"{name}, 5 s: a report after {ours:.2f} s (limit 0.3), "
                  f"perf's after {perf:.2f} s: {ratio:.2f} times (limit 0.2); "
                  f"a file of {size:.2f} MB, perf's {perf_size:.0f} MB", flush=True)
            held &= ours < 0.3 and ratio <= 0.2 and (size < 1 or name != "Octave")
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
