"""Each export, in the tool that it is meant for."""

import base64
import json
import os
import re
from pathlib import Path

import pytest
from selenium.webdriver.common.by import By

from browser import wait_for
from composer import Composer, counted, mixed, waiting
from workbench import ROOT

FORMATS = ["folded", "callgrind", "pprof", "speedscope", "firefox", "html"]
AWKWARD = ["operator<<", "f()::{lambda()#1}", "a;b", "two\nlines", "(3) x", "bad\udcff", '"\\']


@pytest.fixture(autouse=True)
def recording(bench):
    mixed().save(bench.folder / "p.strata")


def export(bench, name, options=""):
    bench.ask(f"export p.strata --format {name} -o p.{name} {options}")
    return bench.folder / f"p.{name}"


def callgrind_annotate(bench, options, filters=""):
    """Microseconds by `file:function`."""
    done = bench.run(f"callgrind_annotate --auto=no --threshold=100 {options} "
                     f"{export(bench, 'callgrind', filters)}")
    assert (done.returncode, done.stderr) == (0, "")
    functions = done.stdout.partition("file:function")[2]
    rows = re.findall(r"^ *([\d,]+) \(.*?%\) +(.*?)(?: \[[^][]*\])?$", functions, re.M)
    return {name: int(cost.replace(",", "")) for cost, name in rows}


def pprof_top(bench, options="", filters=""):
    """Self and total microseconds, by what pprof calls the row."""
    text = bench.must(f"go tool pprof -top -unit=us -nodefraction=0 -symbolize=none {options} "
                      f"{export(bench, 'pprof', filters)}")
    rows = re.findall(r"^ *(\d+)(?:us)? +\S+% +\S+% +(\d+)(?:us)? +\S+% +(.*)$", text, re.M)
    return {name: (int(own), int(total)) for own, total, name in rows}


def rows_of(table):
    """A table of the Firefox Profiler, whose columns must all be as long as it says."""
    columns = {name: column for name, column in table.items() if isinstance(column, list)}
    assert {len(column) for column in columns.values()} == {table["length"]}
    return [dict(zip(columns, row)) for row in zip(*columns.values())]


def use_awkward_names(bench):
    made = Composer("my;app")
    for name in AWKWARD:
        made.spend(10, "main", f"{name} @ app.cc:1")
    made.save(bench.folder / "p.strata")


def test_callgrind_annotate_finds_self_time_and_counts_recursion_once(bench):
    own, total = (callgrind_annotate(bench, f"--inclusive={answer}") for answer in ("no", "yes"))
    assert (own["solve.m:solve"], total["solve.m:solve"]) == (300_000, 800_000)
    assert (own["blas.c:multiply"], total["blas.c:multiply"]) == (280_000, 780_000)
    assert total["???:[thread worker 1 of octave]"] == 280_000
    assert total["???:[process sh]"] == 40_000


def test_callgrind_annotate_puts_time_on_source_lines(bench):
    (bench.folder / "blas.c").write_text("".join(f"line {n}\n" for n in range(1, 30)))
    text = bench.must(f"callgrind_annotate --auto=no {export(bench, 'callgrind')} blas.c")
    assert re.search(r"^280,000 .* line 22$", text, re.M)
    assert re.search(r"line 20\n500,000 .*=> blas.h:kernel_4x4", text)


def test_pprof_finds_lines_inlined_frames_and_threads(bench):
    lines = pprof_top(bench, "-lines")
    assert lines["kernel_4x4 blas.h:4 (inline)"] == (500_000, 500_000)
    assert lines["solve solve.m:7"] == (100_000, 600_000)
    assert pprof_top(bench, "-tagfocus=pid=100")["main"] == (40_000, 40_000)
    assert pprof_top(bench, "-tagfocus=thread=worker") == {
        "multiply": (280_000, 280_000), "start_thread": (0, 280_000)}


def test_speedscope_opens_the_busiest_thread(bench, chromium):
    package = Path(os.environ.get("SPEEDSCOPE") or next(ROOT.glob("build/speedscope-*/")))
    content = base64.b64encode(export(bench, "speedscope").read_bytes()).decode()
    loader = bench.folder / "load.js"
    loader.write_text(f"speedscope.loadFileFromBase64('p.speedscope', '{content}')")
    page = package / "dist" / "release" / "index.html"
    chromium.get(f"{page.as_uri()}#localProfilePath={loader}&view=sandwich")

    def table():
        return [row.text for row in chromium.find_elements(By.TAG_NAME, "tr")]

    wait_for(chromium, lambda: any("solve" in row for row in table()))
    assert any(re.match(r"800.00ms .*300.00ms .*solve$", row, re.S) for row in table())
    assert "octave (200): octave (202)" in chromium.find_element(By.TAG_NAME, "body").text


def test_firefox_tables_have_the_columns_of_version_64_and_lead_to_the_right_stacks(bench):
    profile = json.loads(export(bench, "firefox").read_text())
    shared, categories = profile["shared"], profile["meta"]["categories"]
    assert profile["meta"]["preprocessedProfileVersion"] == 64
    assert "grey" in [category["color"] for category in categories]
    for table, columns in {
        "stackTable": "frame prefix",
        "frameTable": "address inlineDepth category subcategory func nativeSymbol innerWindowID "
                      "line column originalLocation",
        "funcTable": "name isJS relevantForJS resource source lineNumber columnNumber "
                     "originalLocation",
        "resourceTable": "lib name host type",
        "nativeSymbols": "libIndex address name functionSize",
        "sources": "id filename startLine startColumn sourceMapURL content",
        "sourceLocationTable": "source line column",
    }.items():
        assert set(shared[table]) == {"length", *columns.split()}
    stacks, frames, functions, sources = (
        rows_of(shared[name]) for name in ("stackTable", "frameTable", "funcTable", "sources"))

    thread = profile["threads"][1]
    assert (thread["processName"], thread["pid"], thread["tid"]) == ("octave", "200", 202)
    samples = rows_of(thread["samples"])
    assert samples[100]["time"] == 140
    stack, seen = samples[100]["stack"], []
    for _ in range(3):
        frame = frames[stacks[stack]["frame"]]
        function = functions[frame["func"]]
        seen.append((shared["stringArray"][function["name"]],
                     shared["stringArray"][sources[function["source"]]["filename"]],
                     frame["line"], frame["inlineDepth"], categories[frame["category"]]["name"]))
        assert stacks[stack]["prefix"] < stack
        stack = stacks[stack]["prefix"]
    assert seen == [("kernel_4x4", "blas.h", 4, 1, "native"),
                    ("multiply", "blas.c", 20, 0, "native"), ("solve", "solve.m", 7, 0, "octave")]


def callgrind_calls(bench, file, callee):
    """How often each caller calls it."""
    text = bench.must(f"callgrind_annotate --auto=no --threshold=100 --tree=caller {file}")
    [block] = [block for block in text.split("\n\n") if re.search(rf"\*  \S+:{callee} ", block)]
    return {caller: int(count.replace(",", ""))
            for caller, count in re.findall(r"< \S+?:(.*) \(([\d,]+)x\)", block)}


def test_callgrind_has_true_counts_and_a_file_for_each_part(bench):
    counted().save(bench.folder / "p.strata")
    assert callgrind_calls(bench, export(bench, "callgrind"), "digits") == {
        "main": 1000, "reload": 20, "[unknown caller]": 5}
    assert callgrind_annotate(bench, "--inclusive=yes")["app.c:reload"] == 500_000

    bench.ask("export p.strata --format callgrind --split-parts -o out")
    assert sorted(path.name for path in bench.folder.glob("out*")) == ["out.1", "out.2", "out.3"]
    assert callgrind_calls(bench, "out.2", "digits") == {"reload": 10}
    assert re.search(r"^300,000 .*PROGRAM TOTALS", bench.must("callgrind_annotate out.3"), re.M)
    assert bench.run(f"{bench.strata} export --format callgrind --split-parts").returncode == 2


def test_callgrind_keeps_the_sum_of_calls_whose_caller_is_hidden(bench):
    made = Composer("vm")
    made.spend(10, "script @ a.m:1 +octave", "dispatch +plumbing", "builtin")
    made.call("builtin", "dispatch +plumbing", [1000] * 7)
    made.save(bench.folder / "p.strata")
    assert sum(callgrind_calls(bench, export(bench, "callgrind"), "builtin").values()) == 7


def test_pprof_has_calls_parts_and_waiting(bench):
    counted().save(bench.folder / "p.strata")
    assert pprof_top(bench, "-tagfocus=part=2")["reload"] == (200_000, 200_000)
    calls = bench.must("go tool pprof -top -sample_index=calls -nodefraction=0 p.pprof")
    assert re.search(r"^ *1025 .* digits$", calls, re.M)

    waiting().save(bench.folder / "p.strata")
    assert pprof_top(bench)["poll"] == (0, 900_000)
    assert pprof_top(bench, "-sample_index=cpu")["poll"] == (0, 200_000)


def test_firefox_has_counts_markers_and_idle_waiting(bench):
    counted().save(bench.folder / "p.strata")
    profile = json.loads(export(bench, "firefox").read_text())
    assert [(profile["shared"]["stringArray"][row["name"]], row["startTime"], row["endTime"])
            for row in rows_of(profile["threads"][0]["markers"])] == [
        ("Part 1", 0, 100), ("Part 2: reload", 100, 400), ("Part 3: reload", 400, 700),
        ("Paused", 300, 400)]
    assert {entry["label"]: entry["value"].split()[0]
            for entry in profile["meta"]["extra"][0]["entries"]} == {
        "reload": "2", "digits": "1,025", "unused": "0"}

    waiting().save(bench.folder / "p.strata")
    samples = json.loads(export(bench, "firefox").read_text())["threads"][0]["samples"]
    assert (sum(samples["weight"]), sum(samples["threadCPUDelta"])) == (900, 200_000)


def test_a_long_wait_is_as_wide_in_folded_stacks_as_that_much_work(bench):
    waiting().save(bench.folder / "p.strata")
    assert "nanosleep;[waiting] 700\n" in export(bench, "folded").read_text()


def test_awkward_names_stay_whole_and_apart(bench):
    use_awkward_names(bench)
    assert [frames for frames, _ in bench.stacks().rows] == [
        ["my:app", "main", name] for name in (
            "operator<<", "f()::{lambda()#1}", "a:b", "two\\x0alines", "(3) x", "bad\\xff", '"\\')]
    own = callgrind_annotate(bench, "--inclusive=no")
    assert own["app.cc:f()::{lambda()_1}"] == own["app.cc:(3) x"] == 10_000
    assert len([name for name in own if name.startswith("app.cc:")]) == len(AWKWARD)
    assert pprof_top(bench)["f()::{lambda()#1}"] == (10_000, 10_000)
    for name in ("speedscope", "firefox"):
        assert '"two\\nlines"' in json.dumps(json.loads(export(bench, name).read_text()))


@pytest.mark.parametrize("filters", ["", "--layer native --from 0.02"])
def test_every_view_and_export_of_a_real_run_has_the_same_total(bench, chromium, filters):
    bench.record("sh -c 'seq 300000 | sort -R | gzip | cksum'")
    report = bench.report(filters)
    assert report["samples"] > 20

    def own_time(view):
        return sum(row["self_us"] for row in bench.report(f"--{view} {filters}")[view])

    speedscope, firefox = (json.loads(export(bench, name, filters).read_text())
                           for name in ("speedscope", "firefox"))
    totals = {
        **{view: own_time(view) for view in ("tree", "lines", "objects")},
        **{key: sum(row["self_us"] for row in report[key]) for key in ("functions", "layers")},
        "processes": sum(row["total_us"] for row in report["processes"]),
        "folded": round(bench.stacks(filters).total * 1e6),
        "callgrind": sum(callgrind_annotate(bench, "--inclusive=no", filters).values()),
        "pprof": sum(own for own, _ in pprof_top(bench, "", filters).values()),
        "speedscope": sum(sum(thread["weights"]) for thread in speedscope["profiles"]),
        "firefox": round(sum(sum(each["samples"]["weight"]) for each in firefox["threads"]) * 1e3),
    }
    assert totals == dict.fromkeys(totals, report["total_us"])

    counts = [int(line.split()[-1]) for line in export(bench, "folded", filters).open()]
    assert sum(counts) == report["samples"]
    chromium.get(export(bench, "html", filters).as_uri())
    time = re.match(r".*\n(.* of CPU time)", bench.ask(f"report p.strata {filters}"))[1]
    assert f"{time} · {report['samples']:,} samples" in chromium.find_element(By.ID, "summary").text


@pytest.mark.parametrize("name", FORMATS)
def test_an_export_never_replaces_a_recording_and_reports_a_full_disk(bench, name):
    bench.must("ln -s p.strata alias")
    done = bench.run(f"{bench.strata} export p.strata --format {name} -o alias")
    assert done.returncode == 1 and "is a recording" in done.stderr
    assert bench.report()["whole"]
    done = bench.run(f"{bench.strata} export p.strata --format {name} -o /dev/full")
    assert done.returncode == 1 and "No space left" in done.stderr


def test_a_failed_export_leaves_the_earlier_one(bench):
    earlier = export(bench, "folded").read_text()
    assert bench.run(f"{bench.strata} export --format folded -o p.folded --focus zebra").returncode
    assert (bench.folder / "p.folded").read_text() == earlier
