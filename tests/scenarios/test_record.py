"""`strata record` as a command: its files, its exit status, its signals and its failures."""

import json
import os
import pty
import re
import signal
import subprocess

import pytest

from workbench import STRATA


@pytest.fixture
def family(bench):
    return bench.build("processes/family.c")


def start(bench, *command, options=()):
    """Starts a recording in a process group of its own, and waits for the program's first line."""
    strata = subprocess.Popen([STRATA, "record", "-o", "p.strata", *options, "--", *command],
                              cwd=bench.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, text=True, start_new_session=True)
    assert strata.stdout.readline() == "ready\n"
    return strata


def expect_whole_recording(bench):
    done = bench.run(f"{bench.strata} report p.strata --json")
    assert (done.returncode, done.stderr) == (0, "")
    assert bench.stacks().seconds("work") > 0.1


def test_the_last_lines_are_an_answer_and_a_next_step(bench, family):
    done = bench.record(f"{family} work")
    assert re.search(r"\d%.* spend ", done.said) and "strata report p.strata" in done.said
    assert bench.record(f"{family} work", "-q").said == ""


def test_input_and_output_are_the_programs(bench):
    assert bench.must(f"echo hello | {bench.strata} record -q -o p.strata tr a-z A-Z") == "HELLO\n"


def test_a_closed_standard_descriptor_stays_closed(bench):
    line = "sh -c 'test ! -e /proc/self/fd/0 && test ! -e /proc/self/fd/1'"
    bench.must(f"{bench.strata} record -q -o p.strata -- {line} <&- >&-")
    assert bench.report()["processes"]


def test_ignored_and_blocked_signals_are_inherited(bench):
    bench.record_unchanged("grep -E '^Sig(Ign|Blk)' /proc/self/status",
                           under="env --ignore-signal=CHLD,HUP,PIPE --block-signal=TERM")


@pytest.mark.parametrize("command, status, words", [
    ("no-such-command", 127, "command not found"),
    ("./plain.txt", 126, "Permission denied"),
    ("./windows.sh", 127, "#! line"),
    ("", 125, "needs"),
])
def test_a_command_that_cannot_start_leaves_the_old_recording(bench, command, status, words):
    bench.must(r"echo old >p.strata; : >plain.txt")
    bench.must(r"printf '#!/bin/sh\r\n' >windows.sh; chmod +x windows.sh")
    done = bench.record(command)
    assert done.returncode == status and words in done.said
    assert (bench.folder / "p.strata").read_text() == "old\n"


def test_default_names_never_replace_a_file(bench):
    bench.must(f"for i in 1 2 3; do {bench.strata} record -q true; done")
    bench.run(f"{bench.strata} record no-such-command")
    files = list(bench.folder.iterdir())
    assert len(files) == 3
    assert all(re.fullmatch(r"true-\d{8}-\d{6}(-\d)?\.strata", file.name) for file in files)
    assert all(file.stat().st_mode & 0o077 == 0 for file in files)


def test_the_command_does_not_start_if_it_cannot_be_recorded(bench):
    done = bench.run(f"{bench.strata} record -o missing/p.strata touch started")
    assert done.returncode == 125 and "missing/p.strata" in done.stderr
    assert not (bench.folder / "started").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_program_exactly_once(bench, family, send, number):
    strata = start(bench, family, "await_signal")
    send(strata.pid, number)
    assert strata.communicate(timeout=60)[0] == "got 1\n"
    assert strata.returncode == 0
    expect_whole_recording(bench)


def test_ctrl_c_ends_the_program_and_leaves_a_whole_recording(bench, family):
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(bench.folder)
        os.execvp("env", ["env", "--default-signal", STRATA, "record", "-q", "-o", "p.strata",
                          family, "await_input"])
    assert os.read(terminal, 5) == b"ready"
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGINT
    os.close(terminal)
    expect_whole_recording(bench)


def test_the_program_runs_on_when_the_collector_is_killed(bench, family):
    strata = start(bench, family, "await_input")
    strata.kill()
    assert strata.communicate(timeout=60) == ("child ended with 768\n0\ndone\n", "")


def test_samples_that_a_stopped_collector_misses_are_counted(bench):
    awkward = bench.build("stacks/awkward.c")
    script = f"echo ready; read go; for i in $(seq 8); do {awkward} deep 12000; done; echo done"
    strata = start(bench, "sh", "-c", script, options=["-F", "10000"])
    strata.send_signal(signal.SIGSTOP)
    strata.stdin.write("go\n")
    strata.stdin.flush()
    assert strata.stdout.readline() == "done\n"
    strata.send_signal(signal.SIGCONT)
    assert "lost" in strata.communicate(timeout=60)[1]
    assert bench.report()["lost"] > 0
    stacks = bench.stacks()
    assert stacks.seconds("[lost]") > 0 and stacks.total > 0.8


def test_a_full_disk_gives_an_error_a_readable_file_and_a_finished_program(bench, family):
    # Random arguments fill the recording, once its start is on the disk.
    script = "until grep -q pid <($0 report p.strata --json 2>&1); do sleep 0.3; done; " \
             "for i in {1..100}; do /bin/true $(head -c 9000 /dev/urandom | base64); done; " \
             f"{family} work; echo finished"
    done = bench.record(f"bash -c '{script}' {bench.strata}", under="prlimit --fsize=600000")
    assert (done.returncode, done.stdout) == (125, "finished\n")
    assert "p.strata" in done.said and "File too large" in done.said
    report = bench.run(f"{bench.strata} report p.strata --json")
    assert report.returncode == 0 and report.stderr
    assert json.loads(report.stdout)["processes"]
