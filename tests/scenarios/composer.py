"""Makes up recordings with exact times. It goes by docs/format.md and recording.proto alone, with
protoc and zstd as its tools, so it also shows that those two describe the format."""

import re
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

SCHEMA = Path(__file__).resolve().parents[2] / "profiler" / "recording" / "recording.proto"
HEADER = b"\x53\x2a\x4d\x18\x08\0\0\0strata\1\0"
FLAGS = {"inlined": 1, "plumbing": 2, "failure": 4, "waiting": 8}
LAYERS = {"native": 0, "kernel": 1, "jit": 2, "java": 3, "octave": 4, "d": 5}


def text_format(**fields: Any) -> str:
    """Protobuf's text format. A list repeats its field, and a dict is a message."""
    def value(item: Any) -> str:
        if isinstance(item, dict):
            return "{" + text_format(**item) + "}"
        if isinstance(item, str):
            raw = item.encode(errors="surrogateescape")
            return '"' + "".join(f"\\{byte:03o}" for byte in raw) + '"'
        return str(item)

    return " ".join(f"{name}: [{', '.join(map(value, item))}]" if isinstance(item, list)
                    else f"{name}: {value(item)}" for name, item in fields.items())


def chunk(**fields: Any) -> bytes:
    message = subprocess.run(["protoc-c", f"-I{SCHEMA.parent}", "--encode=pb.Chunk", SCHEMA],
                             input=text_format(**fields).encode(), stdout=subprocess.PIPE,
                             check=True).stdout
    return subprocess.run(["zstd", "-q", "--check", f"--stream-size={len(message)}"],
                          input=message, stdout=subprocess.PIPE, check=True).stdout


class Composer:
    """A frame is written `name`, or `name @ file:line`, and then any of `+java`, `+inlined` and
    their like. Time starts at 0 and advances by a millisecond with each sample."""

    def __init__(self, *command: str, **run: Any) -> None:
        self.command = list(command)
        self.run = {"arguments": self.command, "directory": "/home/user", "frequency": 1000, **run}
        self.now_us = 0
        self.tables: dict[str, list[Any]] = {name: [] for name in (
            "files", "objects", "functions", "frames", "processes", "threads", "parts", "switches",
            "calls")}
        self.ids: dict[str, int] = {}
        self.stacks: dict[tuple[int, int], int] = {}
        self.samples: list[tuple[int, int, int, int]] = []
        self.process(command[0], arguments=self.command)

    def add(self, kind: str, item: Any) -> int:
        key = f"{kind} {item!r}"
        if key not in self.ids:
            self.tables[kind].append(item)
            self.ids[key] = len(self.tables[kind])
        return self.ids[key]

    def process(self, name: str, **fields: Any) -> None:
        """Starts a process, to whose first thread the next samples go."""
        number = len(self.tables["processes"]) + 1
        self.add("processes", {"id": number, "pid": 100 * number, "name": name, "end": 1, **fields})
        self.thread(name)

    def thread(self, name: str) -> None:
        number, process = len(self.tables["threads"]) + 1, self.tables["processes"][-1]
        self.add("threads", {"id": number, "process": process["id"], "name": name,
                             "tid": process["pid"] + number})

    def frame(self, text: str, signature: str = "") -> int:
        parts = re.fullmatch(r"(.*?)(?: @ (.*):(\d+))?((?: \+\w+)*)", text, re.S)
        assert parts
        marks = parts[4].replace("+", "").split()
        layer = sum(LAYERS.get(mark, 0) for mark in marks)
        file = self.add("files", parts[2]) if parts[2] else 0
        program = {"path": "/opt/" + self.tables["processes"][-1]["name"], "build_id": "c0ffee"}
        function = self.add("functions", {
            "name": parts[1], "signature": signature, "file": file, "line": int(file > 0),
            "layer": layer, "object": 0 if layer else self.add("objects", program)})
        return self.add("frames", {"function": function, "file": file, "line": int(parts[3] or 0),
                                   "flags": sum(FLAGS.get(mark, 0) for mark in marks)})

    def stack(self, *frames: str | int) -> int:
        stack = 0
        for frame in frames:
            edge = stack, frame if isinstance(frame, int) else self.frame(frame)
            stack = self.stacks.setdefault(edge, len(self.stacks) + 1)
        return stack

    def spend(self, samples: int, *frames: str | int, weight_us: int = 1000) -> None:
        thread, stack = len(self.tables["threads"]), self.stack(*frames)
        self.samples += [(self.now_us + 1000 * index, thread, stack, weight_us)
                         for index in range(samples)]
        self.now_us += 1000 * samples

    def wait(self, milliseconds: int, *frames: str) -> None:
        """One sample, in the last millisecond of the wait."""
        self.now_us += 1000 * (milliseconds - 1)
        self.spend(1, *frames, "[waiting] +kernel +waiting", weight_us=1000 * milliseconds)

    def part(self, cause: str) -> None:
        self.tables["parts"].append({"start_us": self.now_us, "cause": cause})

    def pause(self, milliseconds: int) -> None:
        self.tables["switches"].append({"time_us": self.now_us})
        self.now_us += 1000 * milliseconds
        self.tables["switches"].append({"time_us": self.now_us, "on": 1})

    def call(self, callee: str, caller: str | None, durations: list[int], untimed: int = 0) -> None:
        """Counts a call for each duration, which is in nanoseconds, in this thread and part."""
        buckets = Counter(durations)
        self.tables["calls"].append({
            "frame": self.frame(callee), "caller": self.frame(caller) if caller else 0,
            "thread": len(self.tables["threads"]), "part": len(self.tables["parts"]) + 1,
            "count": len(durations) + untimed, "total_ns": sum(durations),
            "worst_ns": max(durations, default=0),
            "duration_ns": list(buckets), "duration_count": list(buckets.values())})

    def save(self, path: Path, **more: Any) -> None:
        stacks = {"caller_distance": [own - caller for (caller, _), own in self.stacks.items()],
                  "frame": [frame for _, frame in self.stacks]}
        times, *columns = ([row[index] for row in self.samples] for index in range(4))
        samples = {"time_step_us": [now - last for last, now in zip([0, *times], times)],
                   **dict(zip(("thread", "stack", "weight_us"), columns))}
        path.write_bytes(
            HEADER + chunk(run=self.run, stacks=stacks, samples=samples, **self.tables) +
            chunk(end={"duration_ns": self.now_us * 1000}, **more))


def mixed() -> Composer:
    """1.2 s in 1,140 samples: a shell that starts an interpreter, which has a worker thread."""
    made = Composer("sh", "-c", "octave fit.m")
    made.spend(40, "_start", "main @ sh.c:10")
    made.process("octave", parent=1, arguments=["octave", "fit.m"], status=3)
    top = ["_start", "main @ main.cc:5", "fit @ fit.m:3 +octave", "visit +plumbing"]
    solve = [*top, "solve @ solve.m:7 +octave", "visit +plumbing"]
    made.spend(100, *solve)
    made.spend(500, *solve, "multiply @ blas.c:20", "kernel_4x4 @ blas.h:4 +inlined")
    made.spend(200, *top, "solve @ solve.m:9 +octave", "solve @ solve.m:9 +octave",
               "solve @ solve.m:12 +octave")
    made.spend(20, *top, "write", "[kernel] +kernel", weight_us=4000)
    made.thread("worker 1")
    made.spend(280, "start_thread", "multiply @ blas.c:22")
    return made


def counted() -> Composer:
    """600 ms in three parts, with a pause of 100 ms in the second. `digits` is counted and never
    sampled, `reload` is both, and `unused` is never called."""
    made = Composer("app", scope="--dump-at reload")
    made.call("unused @ app.c:1", None, [])
    made.spend(100, "main @ app.c:20")
    made.call("digits @ digits.c:1", "main @ app.c:19", [100] * 600 + [900] * 399 + [5000])
    for milliseconds in (200, 300):
        made.part("reload")
        made.spend(milliseconds, "main @ app.c:21", "reload @ app.c:4")
        made.call("reload @ app.c:1", "main @ app.c:21", [milliseconds * 10**6])
        made.call("digits @ digits.c:1", "reload @ app.c:3", [200] * 10)
        if milliseconds == 200:
            made.pause(100)
    made.thread("worker")
    made.call("digits @ digits.c:1", None, [300] * 3, untimed=2)
    return made


def waiting() -> Composer:
    """With --wall: a script that works for 200 ms and sleeps for 700, and an idle thread."""
    made = Composer("octave", "poll.m", wall=1)
    made.spend(200, "main", "poll @ poll.m:2 +octave", "multiply @ blas.c:20")
    made.wait(700, "main", "poll @ poll.m:3 +octave", "pause", "nanosleep")
    made.thread("idler")
    made.wait(100, "start_thread", "futex_wait")
    return made
