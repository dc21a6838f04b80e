"""What a sample and a followed process cost, beside an empty handler and a plain run."""

import sys
import tempfile

from timing import build, output, paired, recorded, seconds


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        program = build(folder, "stolen_time.c")
        ours, empty, per_sample = paired(lambda: float(output(folder, *recorded(program))),
                                         lambda: float(output(folder, program, "empty")))
        print(f"a sample of 100 frames: {ours:.1f} us, an empty handler {empty:.1f} us: "
              f"{per_sample:.2f} times (limit 1.3)")
        script = ["sh", "-c", "for i in $(seq 1000); do /bin/true; done"]
        ours, alone, per_process = paired(lambda: seconds(folder, *recorded(*script)),
                                          lambda: seconds(folder, *script), rounds=5)
        print(f"1,000 short processes: {ours:.2f} s, alone {alone:.2f} s: "
              f"{per_process:.2f} times (limit 3)")
    return 0 if per_sample <= 1.3 and per_process <= 3 else 1


if __name__ == "__main__":
    sys.exit(main())
