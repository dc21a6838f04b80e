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
    end = bench.report()["duration_us"] / 1e6  # the start can be late, while hooks are planned
    middle = bench.stacks(f"--from {end - 1.4:.3f} --to {end - 0.4:.3f}")
    assert middle.seconds("for_ever") == pytest.approx(1, abs=0.35)


def test_an_idle_thread_has_its_name(bench, waits):
    bench.record(f"{waits} pool", "--wall -F 10")
    [process] = bench.report()["processes"]
    assert sorted(thread["name"] for thread in process["threads"]) == ["idler"] * 100 + ["waits"]


def test_a_sample_just_before_an_endless_wait_does_not_cost_it_its_stack(bench, waits):
    bench.record(f"{waits} pool", "--wall -F 20000")
    [process] = bench.report("--focus for_ever")["processes"]
    assert sum(thread["total_us"] > 10_000 for thread in process["threads"]) == 100


@pytest.mark.parametrize("options", ["", "--calls free --calls madvise"])
def test_a_thread_that_has_ended_waits_no_more(bench, waits, options):
    spent = truths(bench.record(f"{waits} outliving", f"--wall {options}").stdout)
    assert 0 < bench.stacks("--thread finished").total < spent["sign_off"] + 0.1


def test_a_wait_is_billed_to_the_programs_own_line(bench):
    (bench.folder / "nap.cc").write_text("""#include <thread>
        __attribute__((noinline)) void raw() {
            timespec time{0, 300000000};
            // nanosleep, with no help from the C library
            asm("mov $35, %%eax; syscall" :: "D"(&time), "S"(0L) : "rax", "rcx", "r11", "memory");
        }
        int main() {
            std::this_thread::sleep_for(std::chrono::milliseconds(300));
            raw();
        }""")
    bench.must("g++ -O2 -g nap.cc -o nap")
    bench.record("./nap", "--wall")
    table = bench.ask("report p.strata").split("wait the most")[1].split("\n\n")[0]
    assert re.search(r" main +nap.cc:8\b", table) and re.search(r" raw +nap.cc:", table), table


def test_without_the_option_waiting_is_left_out(bench, waits):
    bench.record(f"{waits} all_kinds")
    assert "[waiting]" not in bench.stacks().names()
