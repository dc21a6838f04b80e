"""Each plugin keeps its own samples, whatever becomes of its file and its address."""

import struct

import pytest


@pytest.fixture
def host(bench):
    bench.must("mkdir lib")
    for name in "ab":
        bench.must(f'gcc -O2 -g -shared -fPIC -I"$P" -DWORK={name}_work "$P/plugins/plugin.c" '
                   f'-o lib/{name}.plugin')
    return bench.build("plugins/host.c", "'-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib'")


@pytest.mark.parametrize("act", ["in_turn", "overwritten"])
def test_plugins_at_one_address_are_told_apart(bench, host, act):
    assert bench.record_unchanged(f"{host} {act}").returncode == 0
    stacks = bench.stacks()
    stacks.expect_path("_start", "plugin_run", "b_work")
    assert 2 < stacks.seconds("a_work") / stacks.seconds("b_work") < 4.5


@pytest.mark.parametrize("act", ["deleted_at_once", "from_memory", "own_namespace", "bound_deeply"])
def test_a_plugin_is_named_however_it_is_loaded(bench, host, act):
    assert bench.record_unchanged(f"{host} {act}").returncode == 0
    assert bench.stacks().seconds("_start", "plugin_run", "a_work") > 0.06


def test_a_plugin_whose_table_of_segments_was_moved_is_named(bench, host):
    """Tools that edit a library's search path leave it so."""
    plugin = bench.folder / "lib" / "a.plugin"
    content = bytearray(plugin.read_bytes())
    offset, size, count = struct.unpack_from("<Q14xHH", content, 32)
    struct.pack_into("<Q", content, 32, 1 << 20)
    plugin.write_bytes(content.ljust(1 << 20, b"\0") + content[offset:offset + size * count])
    assert bench.record_unchanged(f"{host} deleted_at_once").returncode == 0
    assert bench.stacks().seconds("_start", "plugin_run", "a_work") > 0.06


def test_a_plugin_is_not_displaced_by_a_library_of_the_unwinder(bench, host):
    bench.must("cp lib/a.plugin lib/liblzma.so.5")
    assert bench.record_unchanged(f"{host} namesake").returncode == 0


def test_loading_and_thread_local_data_in_many_threads_do_not_deadlock(bench, host):
    assert bench.record_unchanged(f"{host} from_threads", "-F 10000").returncode == 0
    assert bench.stacks().whole_share() > 0.99


def test_constructors_of_linked_libraries_are_sampled(bench):
    bench.must('gcc -O2 -g -shared -fPIC -I"$P" -DSLOW_START "$P/plugins/plugin.c" -o libslow.so')
    host = bench.build("plugins/host.c", "-Wl,--no-as-needed -L. -lslow '-Wl,-rpath,$ORIGIN'")
    bench.record(host)
    stacks = bench.stacks()
    assert stacks.seconds("plugin_start") > 0.06 and stacks.whole_share() > 0.8


def test_a_rebuild_after_the_run_changes_nothing(bench, host):
    bench.record(f"{host} in_turn")
    before = bench.stacks("--lines").rows
    bench.must("rm -r lib host")
    assert bench.stacks("--lines").rows == before
