"""JIT code is named from perf maps and jitdump files, as it was at the time of each sample."""

import re

import pytest

from workbench import line_of


@pytest.fixture
def toy(bench):
    return bench.build("jit/toy.c")


def test_a_reused_address_has_the_name_of_its_time(bench, toy):
    bench.record(f"{toy} reuse")
    stacks = bench.stacks()
    stacks.expect_path("_start", "run", "second one")
    assert 2 < stacks.seconds(re.compile("first.one")) / stacks.seconds("second one") < 4.5


@pytest.mark.parametrize("act, name", [("buffered", "named late"), ("frameless", "leaf"),
                                       ("forked", "inherited")])
def test_jit_code_is_named_and_has_its_callers(bench, toy, act, name):
    bench.record_unchanged(f"{toy} {act}")
    assert bench.stacks().seconds("_start", "run", name) > 0.12


def test_a_map_left_by_an_earlier_process_is_not_believed(bench, toy):
    assert "without naming it" in bench.record(f"{toy} stale").said
    assert bench.stacks().seconds("run", "[unnamed JIT code]") > 0.12


def record_node(bench, flag):
    # A shell, to know the pid: node leaves its map behind.
    done = bench.record(f"sh -c 'node {flag} \"$P/jit/collatz.js\" & wait; rm -f /tmp/perf-$!.map'")
    assert done.stdout == "442\n"
    return done


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_javascript_functions_have_one_name_across_tiers(bench, flag):
    record_node(bench, flag)
    stacks = bench.stacks()
    stacks.expect_path("node", "node::Start", "steps", share=0.9)
    assert not any(name.startswith(("JS:", "LazyCompile:")) for name in stacks.names())
    assert stacks.seconds("[unnamed JIT code]") < 0.05 * stacks.total


def test_a_jitdump_gives_lines(bench):
    record_node(bench, "--perf-prof")
    hot = f"steps (collatz.js:{line_of('jit/collatz.js', '3 * n + 1')})"
    assert bench.stacks("--lines").seconds(hot) > 0.3 * bench.stacks().seconds("steps")


def test_plain_node_is_told_which_flag_to_use(bench):
    assert "--perf-basic-prof" in record_node(bench, "").said
