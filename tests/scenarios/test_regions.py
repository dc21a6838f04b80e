"""What is recorded, and in which part: --in, --dump-at, markers, the clock and `strata control`."""

import subprocess

import pytest

from installed import DMD, GDC, LDC
from workbench import ROOT, STRATA, Workbench

INCLUDE = ROOT / "include"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    bench = Workbench(tmp_path_factory.mktemp("regions"))
    bench.build("counts/regions.cc", f"-I{INCLUDE}")
    return bench


def tenths(bench, options=""):
    """How many calls' worth of time went to `inside`, and to `outside`."""
    stacks = bench.stacks(options)
    return round(stacks.seconds("inside") * 10), round(stacks.seconds("outside") * 10)


def test_a_region_ends_however_it_is_left_and_holds_only_its_thread(built):
    built.record_unchanged("./regions ways_out", "--in region --calls tick")
    assert tenths(built) == (4, 0) and not built.stacks().seconds("outside")
    assert built.counts() == {"tick": 4}


def test_each_entry_begins_a_part_with_its_own_counts(built):
    built.record_unchanged("./regions ways_out", "--dump-at region --calls inside")
    parts = built.report()["parts"]
    assert [part["cause"] for part in parts] == [None] + ["entry of region"] * 4
    assert [built.counts(f"--part {number}")["inside"] for number in range(1, 6)] == [0, 1, 1, 1, 1]
    assert tenths(built, "--part 5")[0] == 1
    built.ask("export p.strata --format callgrind --split-parts -o parts")
    assert len(list(built.folder.glob("parts*"))) >= 4


def test_markers_start_stop_and_divide(built):
    built.record_unchanged("./regions markers", "--start-paused --calls tick")
    assert tenths(built) == (2, 0) and built.counts() == {"tick": 2}
    assert [part["cause"] for part in built.report()["parts"]] == \
        [None, "the <second> half", "a marker"]


def test_a_first_marker_that_starts_suggests_starting_paused(built):
    assert "--start-paused" in built.record_unchanged("./regions markers").said
    assert tenths(built) == (2, 1)


def test_callgrinds_macros_work_as_they_are(built):
    built.record_unchanged("./regions callgrind", "--start-paused")
    assert tenths(built) == (2, 0)
    assert [part["discarded"] for part in built.report()["parts"]] == [True, False, False, False]
    built.record_unchanged("./regions toggles", "--start-paused")
    assert tenths(built) == (1, 0)


@pytest.mark.parametrize("compiler", ["gcc -std=c89", "clang -O2", "g++ -x c++ -std=c++98"])
def test_the_header_suits_strict_builds(bench, compiler):
    (bench.folder / "main.c").write_text(
        '#include <strata.h>\nint main(void) { strata_new_part("only"); return 0; }\n')
    bench.must(f"{compiler} -pedantic -Wall -Wextra -Werror -I{INCLUDE} main.c -s -o main")
    bench.record_unchanged("./main")
    assert bench.report()["parts"][1]["cause"] == "only"


@pytest.mark.parametrize("build", [f"{LDC} -O2 -of=marked", f"{GDC} -O2 -o marked"]
                         + [f"{DMD} -ofmarked"] * bool(DMD))
def test_markers_from_d(bench, build):
    bench.must(f'{build} -I{INCLUDE} "$P/counts/marked.d"')
    bench.record_unchanged("./marked", "--start-paused")
    assert {name for name in bench.stacks().names() if "work" in name} == \
        {'marked.work!("between")'}
    assert bench.report()["parts"][1]["cause"] == "from D"


class Server:
    def __init__(self, bench, options, verb="record"):
        self.process = subprocess.Popen(
            [STRATA, verb, "-q", "-o", "p.strata", *options.split(), "./regions", "server"],
            cwd=bench.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        assert self.process.stdout.readline() == "ready\n"

    def work(self, where):
        print(where, file=self.process.stdin)
        assert self.process.stdout.readline() == "ready\n"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate(timeout=60)
        assert self.process.returncode == 0


def test_control_steers_a_run_whose_file_can_be_read_meanwhile(built):
    with Server(built, "--start-paused --calls tick") as server:
        server.work("outside")
        built.ask("control p.strata resume")
        server.work("inside")
        built.ask("control part")
        assert tenths(built, "--part 1") == (1, 0) and built.counts() == {"tick": 1}
        server.work("inside")
        built.ask("control p.strata pause")
        server.work("outside")
    assert tenths(built) == (2, 0) and built.counts("--part 2") == {"tick": 1}
    late = built.run(f"{built.strata} control p.strata resume")
    assert late.returncode == 1 and "nothing is being recorded" in late.stderr


def test_control_steers_a_trace(built):
    with Server(built, "--start-paused", verb="trace") as server:
        server.work("outside")
        built.ask("control p.strata resume")
        server.work("inside")
        built.ask("control p.strata part")
        server.work("inside")
        built.ask("control p.strata pause")
        server.work("outside")
    assert "outside" not in built.functions()
    assert built.functions("--part 2")["inside"]["calls"] == 1


def test_delay_and_duration_bound_the_recording_and_the_program_goes_on(bench):
    done = bench.record("sh -c 'sleep 2; echo on'", "--wall --delay 0.3 --duration 0.4")
    assert done.stdout == "on\n"
    first, last = bench.report()["pauses"]
    assert first["start_us"] == 0 and first["end_us"] >= 300000
    on_us = last["start_us"] - first["end_us"]
    assert on_us >= 400000
    assert bench.stacks("--process sleep").total <= on_us / 1e6 + 0.01


@pytest.mark.parametrize("options, words", [
    ("--calls ''", "takes a name"), ("--dump-at a --dump-at b", "one function"),
    ("--duration 0", "would record nothing"), ("--delay soon", "--delay"),
    (" ".join(f"--calls f{number}" for number in range(65)), "at most 64")],
    ids=["empty", "twice", "zero", "word", "many"])
def test_bad_options_are_refused_before_anything_runs(bench, options, words):
    done = bench.record("echo ran", options)
    assert done.returncode != 0 and not done.stdout and words in done.said
