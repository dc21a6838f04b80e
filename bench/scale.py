"""The agent's memory; and that with ten times the work, nothing is lost or grows faster."""

import json
import sys
import tempfile
from collections.abc import Callable

from timing import STRATA, build, output, recorded
from workloads import octave


def agent_memory(folder: str, program: str) -> bool:
    def added_kib(*arguments: str) -> int:
        return (int(output(folder, *recorded(program, *arguments)))
                - int(output(folder, program, *arguments)))

    process = added_kib("1", "10000") / 1024
    thread = (added_kib("1000", "10") - added_kib("100", "10")) / 900
    print(f"the agent keeps {process:.1f} MiB resident in a process (limit 8), "
          f"and {thread:.0f} KiB for a thread (limit 64)")
    return process < 8 and thread < 64


def growth(folder: str, title: str, work: Callable[[int], list[str]], size: int) -> bool:
    def cost(amount: int) -> tuple[float, float]:
        """CPU seconds in all, and the peak KiB of the largest process."""
        output(folder, "time", "-o", "cost", "-f", "%U %S %M", *recorded("--", *work(amount)))
        user, system, memory = map(float, output(folder, "cat", "cost").split())
        return user + system, memory

    small, large = cost(size // 10), cost(size)
    seconds, memory = (after / before for before, after in zip(small, large))
    report = json.loads(output(folder, STRATA, "report", "p.strata", "--json"))
    threads = sum(len(process["threads"]) for process in report["processes"])
    print(f"{title}: {seconds:.1f} times the time of a tenth, {memory:.1f} times its memory "
          f"(limits 12), {large[1] / 1024:.0f} MiB; {len(report['processes'])} processes, "
          f"{threads} threads, {report['lost']} samples lost")
    for warning in report["warnings"]:
        print(f"  but it has a warning: {warning}")
    return seconds <= 12 and memory <= 12 and not report["lost"] and not report["warnings"]


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        program = build(folder, "many_threads.c")
        return 0 if all([
            agent_memory(folder, program),
            growth(folder, "2,000 threads", lambda count: [program, str(count), "5"], 2000),
            growth(folder, "10,000 processes",
                   lambda count: ["sh", "-c", f"for i in $(seq {count}); do /bin/true; done"],
                   10000),
            growth(folder, "50 s of Octave", lambda seconds: octave(folder, seconds), 50),
        ]) else 1


if __name__ == "__main__":
    sys.exit(main())
