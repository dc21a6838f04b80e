"""D programs, from LDC and GDC."""

import re

import pytest

from workbench import Workbench, line_of

BUILDS = {
    "ldc": 'ldc2 -O2 -g "$P/d/shop.d" -of=shop',
    "gdc": 'gdc -O2 -g "$P/d/shop.d" -o shop',
    "ldc-static-without-g": 'ldc2 -O2 -link-defaultlib-shared=false "$P/d/shop.d" -of=shop',
}
COUNT_SHELF = 'shop.count!(int, "shelf")'


@pytest.fixture(scope="module", params=BUILDS)
def shop(request, tmp_path_factory):
    bench = Workbench(tmp_path_factory.mktemp("d"))
    bench.must(BUILDS[request.param])
    bench.record_unchanged("./shop")
    bench.has_lines = " -g " in BUILDS[request.param]
    return bench


def test_names_are_short_and_none_is_mangled(shop):
    stacks = shop.stacks()
    body = re.compile(r"shop\.browse\.__foreachbody.*")
    stacks.expect_path("D main", "shop.browse", "shop.Shelf.opApply", body, COUNT_SHELF)
    assert not [name for name in shop.stacks("--all-frames").names() if name.startswith("_D")]


def test_the_signature_is_whole(shop):
    [count] = [each for each in shop.report()["functions"] if each["name"] == COUNT_SHELF]
    assert count["signature"].endswith('void shop.count!(int, "shelf").count()')


def test_a_fiber_has_a_whole_stack_of_its_own(shop):
    stacks = shop.stacks()
    path = ("fiber_entryPoint", re.compile(r"shop\.main\.__lambda.*"), 'shop.count!(long, "fiber")')
    stacks.expect_path(*path)
    assert not stacks.seconds("D main", path[-1])
    assert all("fiber_entryPoint" in frames[1:3] for frames, _ in stacks.matching(*path))


def test_collections_lie_under_the_call_that_allocated(shop):
    shop.stacks().expect_path("shop.restock", re.compile(r"_d_newarray.*"),
                              re.compile(r".*\.fullcollect"), share=0.8)


def test_the_d_layer_holds_druntime_and_not_libc(shop):
    names = shop.stacks("--layer d").names()
    assert {"D main", "fiber_entryPoint", COUNT_SHELF} <= names
    assert not {"_start", "start_thread", "clock_gettime"} & names


def test_the_startup_code_under_main_is_plumbing(shop):
    assert "_d_run_main" in shop.stacks("--all-frames").names()
    assert not [name for name in shop.stacks().names() if "_d_run_main" in name]


def test_time_is_on_its_line_if_there_is_debug_information(shop):
    line = line_of("d/shop.d", "the counting line")
    seconds = shop.stacks("--lines").seconds(f"{COUNT_SHELF} (shop.d:{line})")
    assert seconds > 0.04 if shop.has_lines else seconds == 0
