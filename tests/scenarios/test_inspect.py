"""Looking into an ELF file without a run."""

import random
import re

import pytest

SOURCE = '-O2 "$P/symbols/layers.c"'


def refusal(bench, arguments, status=1):
    done = bench.run(f"{bench.strata} inspect {arguments}")
    assert (done.returncode, done.stdout) == (status, "")
    return done.stderr


@pytest.mark.parametrize("kind", ["", "-shared -fPIC", "-static", "-c"])
def test_every_kind_of_file_shows_functions_source_and_instructions(bench, kind):
    bench.must(f"gcc -g {SOURCE} {kind} -o file")
    assert re.search(r" outer +layers\.c:\d+", bench.ask("inspect file"))
    source = bench.ask("inspect file outer")
    assert "in outer" in source and "in exported" not in source and "in inner" not in source
    assembly = bench.ask("inspect file exported --asm")
    assert re.search(r"layers\.c:\d+ +outer\(\);.*\n.* call 0x", assembly)


def test_a_function_that_exists_only_inlined_is_found(bench):
    bench.must(f"gcc -g {SOURCE} -o app")
    assert "in inner" in bench.ask("inspect app inner")
    assert "Inlined into outer" in bench.ask("inspect app inner --asm")


@pytest.mark.parametrize("flags, target", [
    ("", "clock_gettime@plt"),
    ("-fcf-protection -Wl,-z,ibtplt,-z,now", "clock_gettime@plt"),
    ("-fuse-ld=gold", "clock_gettime@plt"),
    ("-fuse-ld=lld", "clock_gettime@plt"),
    ("-fuse-ld=mold", "clock_gettime@plt"),
    ("-fno-plt", "clock_gettime"),
])
def test_calls_into_a_library_are_named_whatever_the_linker(bench, flags, target):
    bench.must(f"gcc {SOURCE} {flags} -o app")
    assert set(re.findall(r"call .*; (.*)", bench.ask("inspect app outer --asm"))) == {target}


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_a_function_that_the_linker_discarded_lends_no_lines(bench, linker):
    (bench.folder / "main.c").write_text(
        "volatile int v;\nint main(void) { v++; v *= 3; v -= 5; return v; }\n"
        "void unused(void) {\n" + "v++;\n" * 1000 + "}\n")
    bench.must(f"gcc -g -ffunction-sections -Wl,--gc-sections -fuse-ld={linker} main.c -o app")
    assert set(re.findall(r"main\.c:(\d+)", bench.ask("inspect app main --asm"))) == {"2"}


def test_it_says_where_the_debug_information_is(bench):
    bench.must(f"gcc -g {SOURCE} -o app")
    assert "Debug information: in the file itself" in bench.ask("inspect app")
    bench.must("objcopy --only-keep-debug app app.debug && strip app && "
               "objcopy --add-gnu-debuglink=app.debug app")
    assert re.search(r"Debug information: .*app\.debug", bench.ask("inspect app"))
    bench.must("rm app.debug")
    assert "Debug information: none" in bench.ask("inspect app")
    bench.must(f"gcc -g -gsplit-dwarf {SOURCE} -o app && rm *.dwo")
    assert ".dwo file is missing" in bench.ask("inspect app")


def test_a_file_without_section_headers_still_has_its_functions(bench):
    bench.must(f"gcc {SOURCE} -rdynamic -o app")
    start = int(re.search(r"(\w+) t outer", bench.must("nm app"))[1], 16)
    image = bytearray((bench.folder / "app").read_bytes())
    image[0x28:0x30], image[0x3c:0x40] = bytes(8), bytes(4)  # e_shoff; e_shnum and e_shstrndx
    (bench.folder / "app").write_bytes(image)
    assert f"call {start:#x}" in bench.ask("inspect app exported --asm")
    assert "cvtsi2sd" in bench.ask(f"inspect app app+{start:#x} --asm")


def test_source_that_moved_is_found_on_the_source_path(bench):
    bench.must('cp -r "$P" old && gcc -g old/symbols/layers.c -o app')
    bench.must("mv old new && mkdir empty")
    missing = bench.ask("inspect app outer --source-path empty")
    assert "not found there, nor in empty" in missing and "--source-path" in missing
    assert "in outer" in bench.ask("inspect app outer --source-path empty --source-path new")
    assert "nowhere: No such file" in refusal(bench, "app outer --source-path nowhere")


def test_source_from_windows_reads_the_same_and_escapes_stay_text(bench):
    lines = ["int main(void) {", "\treturn 0; /* \x1b[2J */", "}", ""]
    shown = []
    for start, end in ("", "\n"), ("\ufeff", "\r\n"):
        (bench.folder / "main.c").write_bytes((start + end.join(lines)).encode())
        bench.must("gcc -g main.c -o app")
        shown.append(bench.ask("inspect app main"))
    assert shown[0] == shown[1] and r"2          return 0; /* \x1b[2J */" in shown[0]


def test_what_cannot_be_shown_is_explained(bench):
    bench.must(f"gcc {SOURCE} -o app && echo text > notes && mkfifo pipe")
    assert "Build it with -g" in refusal(bench, "app outer")
    assert "Did you mean outer?" in refusal(bench, "app outre")
    assert "not a valid ELF file" in refusal(bench, "notes")
    assert "not a regular file" in refusal(bench, "pipe")
    assert "No such file" in refusal(bench, "absent")
    assert "needs a FUNCTION" in refusal(bench, "app --asm", status=2)


def test_a_damaged_file_never_crashes_it(bench):
    bench.must('g++ -O2 -g "$P/symbols/shapes.cc" -o app')
    whole, chance = (bench.folder / "app").read_bytes(), random.Random(1)
    statuses = set()
    for attempt in range(60):
        damaged = bytearray(whole if attempt % 10 else whole[:chance.randrange(len(whole))])
        for _ in range(len(damaged) // 2000):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        (bench.folder / "damaged").write_bytes(damaged)
        statuses.add(bench.run(f"{bench.strata} inspect damaged main --asm").returncode)
    assert statuses == {0, 1}
