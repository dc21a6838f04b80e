"""Octave through its launcher. OCTAVE and MKOCTFILE name another installation."""

import os
import re

import pytest

from workbench import line_of

OCTAVE = os.environ.get("OCTAVE", "octave") + " --no-gui --norc --no-history --quiet"
MKOCTFILE = os.environ.get("MKOCTFILE", "mkoctfile")


def record(bench, script):
    done = bench.record_unchanged(f'{OCTAVE} --path "$P/octave" "$P/octave/{script}"')
    assert done.returncode == 0, done.stderr


def at(function, file, words):
    return f"{function} ({file}:{line_of('octave/' + file, words)})"


def test_every_kind_of_function_has_its_name_and_line(bench):
    record(bench, "kinds.m")
    stacks, lines = bench.stacks(), bench.stacks("--lines")
    anonymous = f"anonymous@kinds.m:{line_of('octave/kinds.m', 'defines the anonymous')}"
    for path in [["outer", "helper"], ["Counter"], ["Counter.advance"], ["Legacy.ponder"],
                 [anonymous], ["eval"]]:
        assert stacks.seconds("kinds", *path, "spin") > 0.05, path
    assert lines.seconds(at("outer", "outer.m", "calls the subfunction")) > 0.12
    assert lines.seconds(at("kinds", "kinds.m", "evaluates a string")) > 0.05
    assert lines.seconds(at("spin", "spin.m", "the hot line")) > 0.7 * stacks.seconds("spin")
    assert stacks.whole_share() > 0.995


@pytest.fixture
def plugins(bench):
    bench.must(f'{MKOCTFILE} -g "$P/octave/relay.cc" -o relay.oct')
    bench.must(f'{MKOCTFILE} -g --mex "$P/octave/mex_relay.c" -o mex_relay.mex')


def test_built_ins_plugins_and_blas_are_in_call_order_without_plumbing(bench, plugins):
    record(bench, "plugins.m")
    stacks = bench.stacks()
    frames, _ = max(stacks.matching("relay", "spin"), key=lambda row: row[1])
    assert frames[frames.index("plugins"):frames.index("spin")] == \
        ["plugins", "cellfun", "anonymous@plugins.m:1", "relay", "outer", "helper"]
    stacks.expect_path("plugins", "cellfun", "relay", "work_in_plugin")
    stacks.expect_path("plugins", "mex_relay", "work_in_mex")
    assert stacks.seconds("mex_relay", "outer", "helper", "spin") > 0.1
    stacks.expect_path("plugins", re.compile("dgemm_?"))
    assert "octave::tree_evaluator::visit_statement" in bench.stacks("--all-frames").names()
    signatures = {f["name"]: f.get("signature") for f in bench.report()["functions"]}
    assert signatures["relay"].startswith("Frelay(")


def test_errors_and_freed_functions_leave_no_stale_frame(bench):
    record(bench, "recovery.m")
    stacks = bench.stacks()
    stacks.expect_path("recovery", "cellfun", "doomed", "tidy_up", share=1)
    assert stacks.seconds("outer") > 0.1 and not stacks.seconds("doomed", "outer")
    stacks.expect_path("red", "red_work", share=1)
    stacks.expect_path("blue", "blue_work", share=1)
