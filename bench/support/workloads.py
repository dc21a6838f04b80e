"""Real work for each runtime. Each function prepares a folder, and returns a command that takes
about as many seconds of CPU time as it is asked for."""

from collections.abc import Callable
from pathlib import Path

from timing import ROOT, output

METHOD = ("static Map<String, List<Integer>> m{0}(List<Integer> all) {{ return all.stream()"
          ".filter(x -> x > {0}).collect(Collectors.groupingBy(x -> \"k\" + x % 7)); }}\n")


def javac(folder: str, seconds: float) -> list[str]:
    names = [f"C{number}" for number in range(int(seconds * seconds / 5 + seconds))]
    for name in names:
        Path(folder, f"{name}.java").write_text(
            f"import java.util.*; import java.util.stream.*; class {name} {{\n"
            f"{''.join(METHOD.format(number) for number in range(30))}}}\n")
    Path(folder, "sources").write_text("".join(f"{name}.java\n" for name in names))
    return ["javac", "-J-XX:+UseSerialGC", "-d", "classes", "@sources"]


def octave(folder: str, seconds: float) -> list[str]:
    Path(folder, "orbit.m").write_text(f"""
        for turn = 1:{int(11 * seconds)}
          [t, y] = ode45 (@(t, y) [y(2); (1 - y(1)^2) * y(2) - y(1)], [0, 40], [2, 0]);
          words = strsplit (num2str (y(:, 1)'));
        end""")
    return ["octave-cli", "--norc", "--no-history", "--quiet", "orbit.m"]


def d(folder: str, seconds: float) -> list[str]:
    output(folder, "ldc2", "-O2", "-g", f"{ROOT}/examples/logs.d")
    return ["sh", "-c", f"for turn in $(seq {max(1, int(seconds))}); do ./logs; done"]


WORKLOADS: dict[str, Callable[[str, float], list[str]]] = {"javac": javac, "Octave": octave, "D": d}
