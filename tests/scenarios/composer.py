"""Makes up recordings with exact times. It goes by docs/format.md and recording.proto alone, with
protoc and zstd as its tools, so it also shows that those two describe the format."""

import re
import subprocess
from pathlib import Path
from typing import Any

SCHEMA = Path(__file__).resolve().parents[2] / "profiler" / "recording" / "recording.proto"
HEADER = b"\x53\x2a\x4d\x18\x08\0\0\0strata\1\0"
FLAGS = {"inlined": 1, "plumbing": 2, "failure": 4}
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

    def __init__(self, *command: str) -> None:
        self.command = list(command)
        self.tables: dict[str, list[Any]] = {name: [] for name in (
            "files", "objects", "functions", "frames", "processes", "threads")}
        self.ids: dict[str, int] = {}
        self.stacks: dict[tuple[int, int], int] = {}
        self.samples: list[tuple[int, int, int]] = []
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

    def spend(self, samples: int, *frames: str | int, weight_us: int = 1000) -> None:
        stack = 0
        for frame in frames:
            edge = stack, frame if isinstance(frame, int) else self.frame(frame)
            stack = self.stacks.setdefault(edge, len(self.stacks) + 1)
        self.samples += [(len(self.tables["threads"]), stack, weight_us)] * samples

    def save(self, path: Path, **more: Any) -> None:
        count = len(self.samples)
        stacks = {"caller_distance": [own - caller for (caller, _), own in self.stacks.items()],
                  "frame": [frame for _, frame in self.stacks]}
        samples = {"time_step_us": [1000 * (index > 0) for index in range(count)],
                   **{column: [row[index] for row in self.samples]
                      for index, column in enumerate(("thread", "stack", "weight_us"))}}
        run = {"arguments": self.command, "directory": "/home/user", "frequency": 1000}
        path.write_bytes(HEADER + chunk(run=run, stacks=stacks, samples=samples, **self.tables) +
                         chunk(end={"duration_ns": count * 10**6}, **more))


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
