"""The readers in a terminal, on made-up recordings whose every figure is known."""

import json
import os
import pty
import re
import subprocess

import pytest

from composer import HEADER, Composer, chunk, mixed
from workbench import ROOT, STRATA


@pytest.fixture(autouse=True)
def recording(bench):
    mixed().save(bench.folder / "p.strata")


def times(rows):
    return {row["name"]: (row["self_us"] // 1000, row["total_us"] // 1000) for row in rows}


def refusal(bench, arguments, status):
    done = bench.run(f"{bench.strata} {arguments}")
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    return done.stderr


def in_terminal(bench, arguments, **variables):
    ours, theirs = pty.openpty()
    with subprocess.Popen([STRATA, *arguments.split()], cwd=bench.folder, stdout=theirs,
                          stderr=theirs, env={"TERM": "xterm", **variables}):
        os.close(theirs)
        seen = b""
        try:
            while more := os.read(ours, 4096):
                seen += more
        except OSError:  # how a terminal says that the other side has closed
            os.close(ours)
    return seen.decode()


def test_recursion_counts_once_and_plumbing_goes_to_its_caller(bench):
    assert times(bench.report()["functions"])["solve"] == (300, 800)
    assert "visit" not in times(bench.report()["functions"])
    everything = times(bench.report("--all-frames")["functions"])
    assert (everything["solve"], everything["visit"]) == ((200, 800), (100, 880))


def test_a_stack_of_nothing_but_plumbing_keeps_its_time(bench):
    made = Composer("vm")
    made.spend(5, "call_stub +plumbing", "dispatch +plumbing")
    made.save(bench.folder / "p.strata")
    assert bench.stacks().rows == [(["vm", "call_stub"], 0.005)]


def test_the_report_leads_with_the_interpreted_line_that_causes_the_native_time(bench):
    report = bench.ask("report p.strata")
    assert "native 68.3%, octave 25.0% (73.3% with its calls), kernel 6.7%" in report
    first_row = re.search(r"^ *\d+\.\d%.*", report, re.M)[0].split()
    assert (first_row[0], first_row[-1]) == ("50.0%", "solve.m:7")


def test_the_report_leads_with_the_programs_own_line_and_not_the_librarys(bench):
    def first_place(*frames):
        made = Composer("java")
        made.spend(100, *frames)
        made.save(bench.folder / "p.strata")
        return re.search(r"^ *\d+\.\d%.*", bench.ask("report p.strata"), re.M)[0].split()[-1]

    library = "java.util.List.contains @ java/util/List.java:30 +java"
    assert first_place("Words.distinct @ Words.java:8 +java", library) == "Words.java:8"
    assert first_place(library) == "List.java:30"


def test_the_tree_indents_at_forks_and_folds_recursion(bench):
    assert bench.ask("report p.strata --tree --thread octave").splitlines()[-9:] == [
        "100.0%      -  native  _start",
        "100.0%      -  native  main",
        "100.0%      -  octave  fit",
        " 90.9%  11.4%  octave  ├ solve",
        " 56.8%      -  native  │ ├ multiply",
        " 56.8%  56.8%  native  │ │ kernel_4x4",
        " 22.7%  22.7%  octave  │ └ solve (2 deep)",
        "  9.1%      -  native  └ write",
        "  9.1%   9.1%  kernel    [kernel]"]


def test_callers_are_told_apart_by_their_lines(bench):
    report = bench.report("--callers mult")
    assert [(row["name"], row["line"], row["total_us"]) for row in report["callers"]] == [
        ("solve", 7, 500_000), ("start_thread", None, 280_000)]
    assert times(report["callees"]) == {"kernel_4x4": (500, 500)}
    assert re.search(r"64.1%.*500 ms.*solve.m:7", bench.ask("report p.strata --callers mult"))
    assert "--all-frames" in bench.ask("report p.strata --callers visit")


def test_processes_show_their_parents_commands_ends_and_threads(bench):
    shell, octave = bench.report("--processes")["processes"]
    assert (octave["parent"], octave["status"]) == (shell["id"], 3)
    assert {thread["name"]: thread["samples"] for thread in octave["threads"]} == {
        "octave": 820, "worker 1": 280}
    assert re.search(r"exit 3 +└ octave fit.m\n.*\n.*280 ms.*worker 1",
                     bench.ask("report p.strata --processes"))


@pytest.mark.parametrize("options, milliseconds", [
    ("--process sh", 40), ("--process 200", 1160), ("--thread 'work*'", 280),
    ("--focus multiply", 780), ("--focus visit", 880), ("--layer octave", 880),
    ("--from 0.04 --to 0.14", 100), ("--from 1s", 140), ("--focus multiply --layer octave", 500)])
def test_a_filter_means_the_same_to_every_reader(bench, options, milliseconds):
    diff = json.loads(bench.ask(f"diff p.strata p.strata --json {options}"))
    assert bench.report(options)["total_us"] == diff["total"]["after_us"] == milliseconds * 1000
    assert bench.stacks(options).total == pytest.approx(milliseconds / 1000)


def test_one_layer_is_billed_for_all_that_it_calls(bench):
    lines = bench.report("--lines --layer octave")["lines"]
    assert [(row["line"], row["self_us"] // 1000) for row in lines] == [
        (7, 600), (12, 200), (3, 80), (9, 0)]


@pytest.mark.parametrize("options, status, advice", [
    ("--focus slove", 1, "Did you mean solve?"),
    ("--callers start", 1, "start fits 2 functions"),
    ("--process java", 1, "sh octave"),
    ("--thread main", 1, "'worker 1'"),
    ("--layer ocatve", 2, "Did you mean octave?"),
    ("--calers f", 2, "Did you mean --callers?"),
    ("--from soon", 2, "takes a number"),
    ("--from 2 --to 1", 2, "not later"),
    ("--tree --lines", 2, "choose one"),
    ("--focus", 2, "needs a value"),
    ("--tree=yes", 2, "takes no value"),
    ("q.strata", 2, "one word too many")])
def test_a_mistake_gets_advice(bench, options, status, advice):
    assert advice in refusal(bench, f"report p.strata {options}", status)


def test_a_mistyped_verb_gets_advice_and_every_verb_has_help(bench):
    assert "Did you mean report?" in refusal(bench, "reprot", 2)
    assert "strata report p.strata" in refusal(bench, "p.strata", 2)
    assert "strata record -- ./app 'a b'" in refusal(bench, "./app 'a b'", 2)
    verbs = re.findall(r"^  (\w+)  ", bench.ask("--help"), re.M)
    assert {"record", "report", "view", "export", "diff"} <= set(verbs)
    for verb in verbs:
        assert f"strata {verb}" in bench.ask(f"help {verb}").splitlines()[0]


@pytest.mark.parametrize("options, reason", [
    ("--from 5", "only 1.14 s long"), ("--layer java", "no java frames"),
    ("--process sh --focus solve", "Loosen the filter")])
def test_an_empty_answer_says_why(bench, options, reason):
    done = bench.run(f"{bench.strata} report p.strata {options}")
    assert done.returncode == 0 and reason in done.stderr


def test_missing_code_and_lines_are_explained(bench):
    made = Composer("app")
    made.add("objects", {"path": "/opt/digits.oct"})
    made.spend(10, "main")
    made.save(bench.folder / "p.strata")
    assert "digits.oct was loaded but never sampled" in refusal(bench, "report --focus digits", 1)
    assert "1 more was loaded but never sampled" in bench.ask("report --objects")
    assert "Build it with -g" in bench.ask("report --lines")


def test_every_reason_for_doubt_is_a_warning(bench):
    made = Composer("make")
    made.spend(90, "main")
    made.spend(10, "[unwind failed: no CFI] +failure", "leaf")
    for _ in range(2):
        made.process("busybox", not_entered="it is statically linked")
    made.process("daemon", end=4)
    made.save(bench.folder / "p.strata", lost=7, notes=["Mind the gap."])

    said = bench.run(f"{bench.strata} export p.strata --format folded").stderr
    for warning in ("7 samples were lost", "Mind the gap.", "daemon outlived", "10.0% of the time",
                    "busybox was not profiled: it is statically linked (2 processes)"):
        assert warning in said
    report = bench.report()
    assert (report["lost"], report["incomplete_us"], len(report["warnings"])) == (7, 10_000, 5)


def test_without_a_file_the_newest_is_read_and_named(bench):
    Composer("idle").save(bench.folder / "older.strata")
    os.utime(bench.folder / "older.strata", (0, 0))
    done = bench.run(f"{bench.strata} report --json")
    assert "reading p.strata" in done.stderr and json.loads(done.stdout)["samples"] == 1140
    assert "no samples" in bench.run(f"{bench.strata} report older.strata").stderr
    bench.must("rm *.strata")
    assert "strata record" in refusal(bench, "report", 1)


@pytest.mark.parametrize("content, message", [
    (b"", "is empty"), (b"PERFILE2" + bytes(99), "perf.data"), (b"\x7fELF\2\1", "a program"),
    (b"hello", "not a strata recording"), (HEADER[:-2] + b"\2\0", "newer strata"),
    (HEADER, "cut short"), (HEADER + b"rubbish, not zstd", "damaged")])
def test_a_file_that_cannot_be_read_is_called_what_it_is(bench, content, message):
    (bench.folder / "p.strata").write_bytes(content)
    assert message in refusal(bench, "report p.strata", 1)


def test_an_id_that_leads_nowhere_is_damage(bench):
    samples = {"time_step_us": [0], "thread": [1], "stack": [1], "weight_us": [1]}
    (bench.folder / "p.strata").write_bytes(HEADER + chunk(run={}, samples=samples))
    assert "unknown thread or stack" in refusal(bench, "report p.strata", 1)


def test_colour_is_for_terminals_that_want_it(bench):
    assert "\033[" in in_terminal(bench, "report p.strata")
    assert "\033[" not in in_terminal(bench, "report p.strata", NO_COLOR="1")
    assert "\033[" not in bench.ask("report p.strata")
    assert "Name a file with -o" in in_terminal(bench, "export p.strata --format pprof")


def test_names_fit_the_screen_and_cannot_steer_it(bench):
    made = Composer("app", "\033]0;title\a")
    made.spend(5, "main", f"std::map<{'long, ' * 40}int>::find @ map.h:3")
    made.spend(5, "main", "wipe\033[2J\nscreen \udcff @ \033c.c:1")
    made.save(bench.folder / "p.strata")
    for view in ("", "--tree", "--lines", "--callers main", "--processes", "--objects"):
        text = bench.must(f"COLUMNS=72 {bench.strata} report p.strata {view}")
        assert "\033" not in text and max(map(len, text.splitlines())) <= 72
    assert "std::map<…>::find" in bench.must(f"COLUMNS=72 {bench.strata} report p.strata")
    assert "wipe\033[2J\nscreen \\xff" in times(bench.report()["functions"])


@pytest.mark.parametrize("arguments", ["report", "inspect ./*.strata", "control pause"])
def test_the_name_of_a_bad_file_cannot_steer_the_screen(bench, arguments):
    bench.must("rm p.strata")
    (bench.folder / "wipe\033[2J.strata").touch()
    said = refusal(bench, arguments, 1)
    assert "\033" not in said and "wipe\\x1b[2J.strata" in said


def test_a_very_deep_stack_needs_no_deep_stack_and_a_closed_pipe_ends_quietly(bench):
    made = Composer("app")
    made.spend(1, *[made.frame("even"), made.frame("odd")] * 10_000)
    made.save(bench.folder / "p.strata")
    assert len(bench.stacks().rows[0][0]) == 20_001
    for reader in ("report --tree", "report --tree --json", "export --format html",
                   "export --format callgrind", "export --format firefox"):
        done = bench.run(f"ulimit -s 256; set -o pipefail; "
                         f"{bench.strata} {reader} p.strata | head -1")
        assert (done.returncode, done.stderr) == (0, "") and done.stdout


def test_a_recording_of_format_version_1_reads_as_it_did_when_it_was_made(bench):
    bench.must(f"cp '{ROOT}/tests/recordings/version-1.strata' p.strata")
    report = bench.report()
    assert (report["total_us"], report["samples"], report["warnings"]) == (164_370, 163, [])
    assert [(row["parent"], row["status"]) for row in report["processes"]] == [(None, 0), (1, 3)]
    assert times(report["functions"])["count"] == (47, 163)
    assert re.search(r"app.c:12  add\(i\);\n.*\n.*\n +58.6% +11a2 +imul rdx, rax",
                     bench.ask("annotate p.strata count --asm"))
