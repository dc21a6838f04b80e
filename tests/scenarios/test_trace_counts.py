"""A trace's counts, against a single-stepping oracle and against Callgrind."""

import re

import pytest

from random_code import DATA_BYTES, random_code
from workbench import line_of

SHAPES = "--I1=32768,8,64 --D1=32768,8,64 --LL=262144,16,64"


def build_random(bench, seed):
    (bench.folder / "random.s").write_text(random_code(seed))
    program = bench.build("trace/random_main.c", "random.s -no-pie")
    rows = [line.split() for line in bench.must(f"nm {program}").splitlines()]
    return program, {row[-1]: int(row[0], 16) for row in rows if len(row) == 3}


@pytest.mark.parametrize("seed", range(12))
def test_random_code_runs_as_the_processor_steps_it(bench, seed):
    program, symbols = build_random(bench, seed)
    stepper = bench.build("trace/stepper.c")
    lines = bench.must(f"{stepper} {symbols['region']} {symbols['data']} {DATA_BYTES} {program}")
    steps = [list(map(int, line.split())) for line in lines.splitlines()]

    for options in ("", "--cache", "--memory --cache" if seed % 2 else "--memory"):
        bench.trace(program, f"--in region {options}")
        assert bench.functions()["region"]["total_instructions"] == len(steps)
        assert bench.report()["instructions"] == len(steps)
    for execution in bench.executions():
        block, steps = steps[:execution["instructions"]], steps[execution["instructions"]:]
        assert block[0][0] == execution["address"]
        for index, (_, *changed) in enumerate(block):
            written = {write["address"] + offset for write in execution["writes"]
                       for offset in range(write["size"]) if write["instruction"] == index}
            assert written >= set(changed)
    assert not steps


@pytest.mark.parametrize("seed, options", [(20, ""), (21, ""), (22, "--cache"), (23, "--memory")])
def test_a_hail_of_signals_changes_neither_results_nor_counts(bench, seed, options):
    program, _ = build_random(bench, seed)
    rounds = 300 if options == "--memory" else 5000

    def own_instructions():
        return {name: row["instructions"] for name, row in bench.functions().items()
                if re.fullmatch(r"region|f\d|releasing", name)}

    bench.trace(f"{program} {rounds}", options)
    assert bench.functions()["on_alarm"]["calls"] > 0
    under_signals = own_instructions()
    bench.trace(f"{program} {rounds} calm", options)
    assert under_signals == own_instructions()


def callgrind_totals(text):
    events, totals = (re.search(rf"^{key}: (.*)", text, re.M)[1].split()
                      for key in ("events", "totals"))
    return dict(zip(events, map(int, totals)))


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_instructions_and_misses_agree_with_callgrind(bench, flags):
    program = bench.build("trace/sorter.c", flags)
    bench.must(f"valgrind --tool=callgrind --toggle-collect=region --cache-sim=yes {SHAPES} "
               f"--callgrind-out-file=theirs {program} 60000")
    theirs = callgrind_totals((bench.folder / "theirs").read_text())
    bench.trace(f"{program} 60000", f"--in region --cache {SHAPES}")
    ours = bench.report("--blocks")["cache"]
    for event in ("Ir", "Dr", "Dw"):
        assert ours[event] == theirs[event], event
    for event in ("D1mr", "D1mw", "DLmr", "DLmw"):
        assert ours[event] == pytest.approx(theirs[event], rel=0.02, abs=50), event
    assert callgrind_totals(bench.ask("export p.strata --format callgrind")) == ours
    assert bench.functions()["region"]["total_cache"] == ours


def test_calls_are_counted_by_caller_and_recursion_counts_once(bench):
    bench.trace(f"{bench.build('trace/sorter.c')} 1024")
    functions = bench.functions()
    sort, less = functions["merge_sort"], functions["is_less"]
    assert (functions["main"]["calls"], functions["region"]["calls"]) == (1, 1)
    assert sort["calls"] == 2047
    assert sort["total_instructions"] == sort["instructions"] + less["instructions"]
    assert less["blocks"] == less["calls"]
    assert f"100.0%  {sort['total_instructions']:,} " in \
        bench.ask("report p.strata --focus merge_sort")
    callers = bench.report("--callers merge_sort")["callers"]
    assert sorted((row["name"], row["calls"]) for row in callers) == \
        [("merge_sort", 1023), ("merge_sort", 1023), ("region", 1)]
    line = line_of("trace/sorter.c", "the comparison")
    assert any((row["name"], row["line"]) == ("is_less", line) and
               row["instructions"] >= less["calls"] for row in bench.report("--lines")["lines"])


@pytest.mark.parametrize("flags", [
    "", "-Wl,-z,now", "-fcf-protection -Wl,-z,ibtplt", "-fuse-ld=lld", "-fuse-ld=mold", "-fno-plt"])
def test_a_call_through_the_plt_is_its_callers(bench, flags):
    bench.must(f'gcc -O2 -g {flags} -DLIBRARY -shared -fPIC "$P/trace/library.c" -o library.so')
    bench.trace(bench.build("trace/library.c", f"{flags} ./library.so"), "--in region --memory")
    for callee, callers in (("leaf", {"region": 10, "tail": 1}), ("tail", {"region": 1}),
                            ("even", {"region": 1, "odd": 4}), ("odd", {"even": 5})):
        rows = bench.report(f"--callers {callee}")["callers"]
        assert {row["name"]: row["calls"] for row in rows} == callers
    functions = bench.functions()
    assert functions["leaf"]["total_instructions"] == functions["leaf"]["instructions"]
    assert sum(row["total_instructions"] for row in bench.report("--lines")["lines"]
               if row["name"] == "region") == bench.report()["instructions"]
    assert [loop["turns"] for loop in bench.report("--conflicts")["loops"]
            if loop["name"] == "region"] == [10]


def test_a_signal_between_a_call_and_its_stub_changes_no_caller(bench):
    bench.must('gcc -O2 -Wl,-z,now -DLIBRARY -shared -fPIC "$P/trace/library.c" -o library.so')
    bench.trace(f"{bench.build('trace/library.c', '-Wl,-z,now ./library.so')} 500000")
    assert bench.functions()["on_alarm"]["calls"] > 0
    assert {row["name"]: row["calls"] for row in bench.report("--callers leaf")["callers"]} == \
        {"region": 5_000_000, "tail": 500_000}


def test_each_entry_of_dump_at_begins_a_part(bench):
    bench.trace(f"{bench.build('trace/sorter.c')} 4", "--in region --dump-at is_less")
    report = bench.report()
    parts = [part["instructions"] for part in report["parts"]]
    assert len(parts) == bench.functions()["is_less"]["calls"] + 1
    assert sum(parts) == report["instructions"]
    assert "is_less" not in bench.functions("--part 1")
    assert bench.functions("--part 2")["is_less"]["calls"] == 1


def test_annotate_and_callgrind_annotate_show_the_counts(bench):
    bench.trace(f"{bench.build('trace/sorter.c')} 20000", f"--in region --cache {SHAPES}")
    functions = bench.functions()
    sort, less = functions["merge_sort"], functions["is_less"]
    source = bench.ask("annotate p.strata merge_sort")
    assert f"Self {sort['instructions']:,} instructions" in source
    assert re.search(r"Ir +Dr +Dw +I1mr +D1mr +D1mw +ILmr +DLmr +DLmw +Total +Line", source)
    assert f"is_less, {less['calls']:,} calls: {less['instructions']:,} instructions" in source
    assert re.search(rf"^{less['calls']:,} +{less['calls']:,} .* ret$",
                     bench.ask("annotate p.strata is_less --asm"), re.M)
    bench.ask("export p.strata --format callgrind -o out")
    assert re.search(rf"^ *{sort['total_instructions']:,} .*merge_sort",
                     bench.must("callgrind_annotate --inclusive=yes out"), re.M)
    folded = bench.ask("export p.strata --format folded --event D1mr")
    assert f"sorter;merge_sort {sort['cache']['D1mr']}\n" in folded


def test_callgrind_annotate_lists_a_function_once_in_its_own_folder(bench):
    bench.must('cp "$P/trace/sorter.c" . && gcc -O2 -g sorter.c -o sorter')
    bench.trace("./sorter 1000", "--in region")
    bench.ask("export p.strata --format callgrind -o out")
    assert bench.must("callgrind_annotate --inclusive=yes --auto=no out").count(":is_less") == 1


def test_diff_is_exact(bench):
    program = bench.build("trace/sorter.c")
    bench.trace(f"{program} 1000", "--in region")
    before = bench.report()["instructions"]
    bench.must("mv p.strata old.strata")
    bench.trace(f"{program} 1001", "--in region")
    growth = bench.report()["instructions"] - before
    assert f"In all, {growth:,} more" in bench.ask("diff old.strata p.strata")
    assert "exactly as many" in bench.ask("diff p.strata p.strata --fail-above 0")
    assert bench.run(f"{bench.strata} diff old.strata p.strata --fail-above 0").returncode == 1


def test_the_page_shows_counts_and_misses(bench, chromium):
    bench.trace(f"{bench.build('trace/sorter.c')} 20000", f"--in region --cache {SHAPES}")
    sort = bench.functions()["merge_sort"]
    bench.ask("export p.strata --format html -o page.html")
    chromium.get((bench.folder / "page.html").as_uri())
    assert f"{bench.report()['instructions']:,} instructions" in \
        chromium.find_element("id", "summary").text
    cells = chromium.find_element("css selector", "#rows tr").text.split()
    for figure in (sort["instructions"], sort["calls"], sort["cache"]["D1mr"]):
        assert f"{figure:,}" in cells
    assert "is_less" in chromium.find_element("id", "listing").text
    assert not [entry for entry in chromium.get_log("browser") if entry["level"] == "SEVERE"]


@pytest.mark.parametrize("arguments, status, words", [
    ("trace --D1=1000,3,64 --cache true", 125, "SIZE,WAYS,LINE"),
    ("trace --LL=1048576,16,64 true", 125, "needs --cache"),
    ("trace --memory --max-size lots true", 125, "not lots"),
    ("report p.strata --conflicts", 1, "trace --memory"),
    ("report p.strata --event D1mr", 1, "trace --cache"),
    ("report p.strata --tree", 1, "--callers"),
    ("report p.strata --from 1", 1, "--part"),
    ("export p.strata --format blocks", 1, "trace --memory"),
    ("export p.strata --format speedscope", 1, "no timeline"),
])
def test_what_a_trace_cannot_answer_is_refused_with_a_way_on(bench, arguments, status, words):
    bench.trace("/bin/true")
    done = bench.run(f"{bench.strata} {arguments}")
    assert done.returncode == status and words in done.stderr
