"""--wall: waiting is billed to the stack that waits, and no call is disturbed."""

import re

import pytest


@pytest.fixture
def waits(bench):
    return bench.build("counts/waits.c")


def truths(printed):
    return {name: float(seconds)
            for name, seconds in re.findall(r"^spent (\S+) (\S+)$", printed, re.M)}


def test_each_kind_of_wait_gets_its_time_and_none_returns_early(bench, waits):
    done = bench.record(f"{waits} all_kinds", "--wall -F 5000")
    assert done.returncode == 0, done.stderr
    stacks = bench.stacks()
    spent = truths(done.stdout)
    for name in ["in_sleep", "in_poll", "in_epoll", "in_raw_call", "in_read", "in_lock"]:
        assert stacks.seconds(name, "[waiting]") == pytest.approx(spent[name], abs=0.05), name
    assert 2000 * 30e-6 < stacks.seconds("in_short_sleeps", "[waiting]") < spent["in_short_sleeps"]
    assert stacks.seconds("in_work") == pytest.approx(spent["in_work"], rel=0.3)
    assert stacks.seconds("in_work", "[waiting]") < 0.05


def test_a_wait_that_never_ends_is_billed_until_the_process_is_killed(bench, waits):
    printed = bench.record(f"{waits} abandoned", "--wall").stdout
    assert bench.stacks().seconds("for_ever") == pytest.approx(truths(printed)["for_ever"], rel=0.2)
    assert bench.stacks("--from 0.5 --to 1.5").seconds("for_ever") == pytest.approx(1, abs=0.35)


def test_without_the_option_waiting_is_left_out(bench, waits):
    bench.record(f"{waits} all_kinds")
    assert "[waiting]" not in bench.stacks().names()
