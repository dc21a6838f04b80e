"""Before and after."""

import json
import re

import pytest

from composer import Composer


@pytest.fixture(autouse=True)
def recordings(bench):
    """The second is a rebuild, in which lines have moved."""
    for name, line, times in (("old", 10, {"parse": 300, "sort": 400, "print": 300, "log": 100}),
                              ("new", 25, {"parse": 900, "sort": 100, "print": 320, "hash": 80})):
        made = Composer("app")
        for function, samples in times.items():
            made.spend(samples, "main", f"{function} @ {name}/app.c:{line}")
        made.save(bench.folder / f"{name}.strata")


def test_changes_come_greatest_first_and_small_ones_are_called_noise(bench):
    text = bench.ask("diff old.strata new.strata")
    assert "In all, 300 ms slower (+27.3%)." in text
    assert re.findall(r"^ *([-+]\d+) ms +(\w+) .* (\w+)$", text, re.M) == [
        ("+600", "slower", "parse"), ("-300", "faster", "sort"), ("-100", "gone", "log"),
        ("+80", "new", "hash"), ("+20", "noise", "print")]


def test_json_has_every_function_with_self_and_total(bench):
    rows = json.loads(bench.ask("diff old.strata new.strata --json"))["functions"]
    changes = {row["name"]: row for row in rows}
    assert changes["parse"]["self"] == {"before_us": 300_000, "after_us": 900_000,
                                        "change_us": 600_000, "change_percent": 200,
                                        "verdict": "slower"}
    assert changes["hash"]["self"]["change_percent"] is None
    assert changes["main"]["total"]["change_us"] == 300_000


@pytest.mark.parametrize("arguments, status", [
    ("old.strata new.strata --fail-above 20", 1),
    ("old.strata new.strata --fail-above 30%", 0),
    ("new.strata old.strata --fail-above 0", 0),
    ("old.strata new.strata --fail-above 100 --focus parse", 1),
    ("old.strata new.strata --fail-above 1 --focus print", 0)])
def test_the_gate_fails_on_real_growth_only(bench, arguments, status):
    done = bench.run(f"{bench.strata} diff {arguments}")
    assert done.returncode == status and "In all" in done.stdout, done.stderr


def test_the_gate_does_not_pass_a_run_that_was_cut_short(bench):
    bench.must("head -c -5 old.strata > cut.strata")
    done = bench.run(f"{bench.strata} diff new.strata cut.strata --fail-above 10")
    assert done.returncode == 1 and "cannot judge cut.strata" in done.stderr


def test_a_filter_that_fits_one_side_only_shows_the_other_as_empty(bench):
    total = json.loads(bench.ask("diff old.strata new.strata --json --focus hash"))["total"]
    assert (total["before_us"], total["after_us"]) == (0, 80_000)
    assert bench.run(f"{bench.strata} diff old.strata new.strata --focus zebra").returncode == 1
