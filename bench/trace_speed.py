"""How much faster `trace` is than Callgrind, counting and with simulated caches, start to end."""

import random
import sys
import tempfile
from pathlib import Path

from timing import ROOT, STRATA, output, paired, seconds

SHAPES = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"]
CALLGRIND = ["valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=callgrind.out"]
TRACE = [STRATA, "trace", "-q", "-o", "p.strata"]
MODES: list[tuple[str, list[str], list[str], int]] = [
    ("counting", [], [], 8),
    ("--cache", ["--cache", *SHAPES], ["--cache-sim=yes", *SHAPES], 3),
]
WORKLOADS = {
    "sort": ["./sorter", "1000000"],
    "gzip": ["gzip", "-9", "-k", "-f", "words.txt"],
    "Octave": ["octave-cli", "--no-history", "--eval",
               "s = 0; for i = 1:150000, s = s + mod(i, 7) * 2; end; disp(s)"],
}


def write_words(path: Path) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(5000)]
    path.write_text(" ".join(chance.choices(words, k=1_000_000)))


def main() -> int:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 3
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        output(folder, "gcc", "-O2", "-g", f"{ROOT}/tests/programs/trace/sorter.c", "-o", "sorter")
        write_words(Path(folder) / "words.txt")
        for name, command in WORKLOADS.items():
            print(f"{name}, alone: {seconds(folder, *command):.2f} s")
            for mode, ours, theirs, target in MODES:
                peer, own, ratio = paired(lambda: seconds(folder, *CALLGRIND, *theirs, *command),
                                          lambda: seconds(folder, *TRACE, *ours, "--", *command),
                                          rounds)
                print(f"{name}, {mode}: {own:.2f} s, Callgrind {peer:.2f} s: "
                      f"{ratio:.1f} times as fast (at least {target})", flush=True)
                missed |= ratio < target
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
