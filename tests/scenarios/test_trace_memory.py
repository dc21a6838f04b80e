"""--memory: each access of each execution, and the conflicts between them."""

import json
from collections import Counter
from pathlib import Path

import pytest

from installed import LDC
from workbench import line_of

CPU_FLAGS = Path("/proc/cpuinfo").read_text().split()

# For each kind: the processor's flag that it needs, and its reads and writes as offsets and sizes.
ACCESSES = {
    "copy": ("", [(128, 20)], [(0, 20)]),
    "backwards": ("", [], [(48, 24)]),
    "search": ("", [(0, 10)], [(9, 1)]),
    "compare": ("", [(0, 5), (200, 5)], [(204, 1)]),
    "stack": ("", [(56, 8), (72, 8)], [(56, 8), (62, 2), (80, 8)]),
    "modify": ("", [(2, 2)], [(2, 2)]),
    "bit": ("", [(24, 4)], [(24, 4)]),
    "prefixed": ("", [(0, 8)], []),
    "vector": ("avx", [(3, 32)], [(100, 16)]),
    "masked": ("avx2", [], [(0, 4), (8, 8), (28, 4)]),
    "gather": ("avx2", [(52, 4), (92, 4), (124, 4), (224, 4)], []),
    "masked512": ("avx512bw", [(65, 3), (124, 4)], [(8, 24)]),
    "masked256": ("avx512bw", [], [(33, 2), (63, 1)]),
    "scatter512": ("avx512f", [], [(16, 4), (248, 4)]),
    "compress512": ("avx512f", [(32, 4)], [(4, 12)]),
}


@pytest.mark.parametrize("kind", ACCESSES)
def test_an_instruction_touches_exactly_its_bytes(bench, kind):
    flag, reads, writes = ACCESSES[kind]
    if flag and flag not in CPU_FLAGS:
        pytest.skip(f"this processor lacks {flag}")
    program = bench.build("trace/accesses.c", "-no-pie")
    area = int(bench.must(f"nm {program} | grep ' area$'").split()[0], 16)
    bench.trace(f"{program} {kind}", f"--memory --cache --in do_{kind}")
    executions = bench.executions()
    assert [reads, writes] == [
        sorted((access["address"] - area, access["size"]) for execution in executions
               for access in execution[way] if access["symbol"] == "area")
        for way in ("reads", "writes")]


@pytest.mark.parametrize("compiler", ["gcc -O0", "gcc -O2", "clang -O0", "clang -O1"])
def test_conflicts_name_their_variables_and_loops(bench, compiler):
    bench.must(f'{compiler} -g "$P/trace/loops.c" -o loops -pthread')
    bench.trace("./loops", "--memory --start-paused")
    report = bench.report("--conflicts")

    def count(symbol, kind, across=False):
        return sum(row["count"] for row in report["conflicts"]
                   if (row["symbol"], row["kind"], row["across_threads"]) == (symbol, kind, across))

    assert (count("total", "RAW"), count("total", "WAW"), count("total", "WAR")) == (9, 9, 0)
    assert count("output", "RAW") == 10
    assert (count("on_stack", "WAR"), count("on_stack", "RAW")) == (9, 0)
    assert (count("packed", "WAW"), count("packed", "RAW")) == (0, 2)
    assert (count("mailbox", "RAW", across=True), count("mailbox", "RAW")) == (1, 0)
    line = line_of("trace/loops.c", "the sum")
    assert {(row["first"]["line"], row["then"]["line"]) for row in report["conflicts"]
            if row["symbol"] == "total"} == {(line, line)}

    carried = {loop["name"]: {(row["kind"], row["symbol"]) for row in loop["carried"]
                              if row["symbol"] != "i"} for loop in report["loops"]}
    assert [loop["turns"] for loop in report["loops"]
            if loop["name"] in ("independent", "summing", "shifting")] == [10, 10, 10]
    assert carried["independent"] == set()
    assert carried["summing"] == {("RAW", "total"), ("WAW", "total")}
    assert carried["shifting"] == {("WAR", "on_stack")}
    line = line_of("trace/loops.c", "the heap")
    assert [(row["kind"], row["then"]["line"], row["count"]) for loop in report["loops"]
            if loop["name"] == "spreading" for row in loop["carried"]
            if not row["symbol"]] == [("RAW", line, 9)]
    text = bench.ask("report p.strata --conflicts --min-percent 0")
    assert "across threads" in text and f"RAW [unnamed] (loops.c:{line})" in text


@pytest.mark.parametrize("options", ["", "--in work"])
def test_thread_local_variables_have_names(bench, options):
    bench.must('gcc -O2 -DPLUGIN -shared -fPIC "$P/trace/own_variables.c" -o plugin.so')
    bench.trace(bench.build("trace/own_variables.c"), f"--memory {options}")
    touched = Counter((way, access["symbol"]) for execution in bench.executions()
                      if execution["function"] in ("work", "count")
                      for way in ("reads", "writes") for access in execution[way])
    assert [touched["reads", "preset"], touched["writes", "zeroed"],
            touched["writes", "in_plugin"]] == [20, 20, 20]


def test_the_variables_of_a_d_module_have_names(bench):
    (bench.folder / "app.d").write_text("""
        int[20] table;
        void fill() { foreach (i; 1 .. 20) table[i] = table[i - 1] + 1; }
        void main() { fill(); }""")
    bench.must(f"{LDC} -g app.d -of=app")
    bench.trace("./app", "--memory --in app.fill")
    assert [(row["kind"], row["count"]) for row in bench.report("--conflicts")["conflicts"]
            if row["symbol"] == "app.table"] == [("RAW", 18)]


def test_a_string_instruction_over_much_memory_is_one_cheap_access(bench):
    (bench.folder / "app.c").write_text("""
        char area[1 << 28];
        void fill(void) {
            __asm__ volatile("lea area(%%rip), %%rdi; mov $1 << 28, %%ecx; rep stosb"
                             ::: "rdi", "rcx", "memory");
        }
        int main(void) { fill(); area[12345678] = 1; fill(); }""")
    bench.must("gcc -g app.c -o app")
    bench.trace("./app", "--memory --in main")
    report = json.loads(bench.must(f"ulimit -v 1000000; {bench.strata} report --conflicts --json"))
    assert sum(row["count"] for row in report["conflicts"] if row["symbol"] == "area") == 3


@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_a_loop_is_followed_through_exceptions_jumps_and_the_loader(bench, level):
    program = bench.build("trace/detours.cc", f"{level} -fno-builtin -Wl,-z,lazy")
    bench.trace(program, "--memory --in main")
    loops = {loop["name"]: loop for loop in bench.report("--conflicts")["loops"]}
    for name, symbol in (("catching", "caught"), ("jumping", "landed")):
        assert loops[name]["turns"] == 10
        assert [row["count"] for row in loops[name]["carried"]
                if (row["kind"], row["symbol"]) == ("RAW", symbol)] == [4]
    assert {row["symbol"] for row in loops["binding"]["carried"]} <= {"i"}


def test_ten_turns_are_ten_entries(bench):
    bench.trace(bench.build("trace/loops.c"), "--memory --start-paused")
    turns = [execution for execution in bench.executions()
             if any(read["symbol"] == "input" for read in execution["reads"])]
    first = turns[0]["reads"][0]["address"]
    assert [turn["reads"][0]["address"] - first for turn in turns] == list(range(0, 40, 4))


def test_the_size_limit_stops_the_trace_and_not_the_program(bench):
    done = bench.trace(f"{bench.build('trace/sorter.c')} 300000",
                       "--memory --max-size 100K --in region")
    assert "size limit of 102400 bytes" in done.said
    assert 1000 < len(bench.executions()) < 102400 / 24
