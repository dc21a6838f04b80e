"""Ten million samples are reported in under 5 s and 500 MB, and time grows with the input."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import large_recording

RUNS = 3


def cost(recording: Path, *options: str) -> tuple[float, float]:
    """Seconds and megabytes of the best run. GNU time measures, because a child of Python would
    start with Python's own peak of memory."""
    command = ["time", "-f", "%e %M", os.environ["STRATA"], "report", str(recording), *options]
    runs = [subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
            for _ in range(RUNS)]
    return min((float(words[-2]), int(words[-1]) / 1000) for words in runs)


def main() -> int:
    held = True
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.strata"), Path(folder, "large.strata")
        large_recording.write(small, 1_000_000)
        large_recording.write(large, 10_000_000)
        for view in map(str.split, ("", "--tree", "--lines", "--json")):
            seconds, megabytes = cost(large, *view)
            growth = seconds / cost(small, *view)[0]
            print(f"{' '.join(['report', *view]):15} 10 million samples in 1 million stacks: "
                  f"{seconds:.2f} s (limit 5), {megabytes:.0f} MB (limit 500), "
                  f"{growth:.1f} times as long as a tenth (limit 13)")
            held &= seconds < 5 and megabytes < 500 and growth < 13
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
