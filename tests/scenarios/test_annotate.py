"""A function's source and instructions, from the recording alone."""

import re
import shutil
import zipfile
from pathlib import Path

import pytest

from composer import Composer
from workbench import PROGRAMS

BUILD = "gcc -O2 -g src/symbols/shares.c -o app"
LEDGER = PROGRAMS / "symbols" / "Ledger.java"


def total_share(listing, words):
    """The Total column of the only row that holds the words."""
    [row] = [row for row in listing.splitlines() if words in row]
    return float(row[6:14].strip(" <%") or 0)


def refusal(bench, arguments, status=1):
    done = bench.run(f"{bench.strata} annotate {arguments}")
    assert (done.returncode, done.stdout) == (status, "")
    return done.stderr


@pytest.fixture
def built(bench):
    """./app, built from a copy of its source."""
    bench.must(f'mkdir -p src/symbols && cp "$P/spend.h" src && '
               f'cp "$P/symbols/shares.c" src/symbols && {BUILD}')
    return bench


def test_lines_have_their_shares_after_program_and_source_are_gone(built):
    built.record("./app")
    built.must("rm -r app src")
    listing = built.ask("annotate p.strata work")
    for words, share in ("/* heavy */", 60), ("/* calling */", 20), ("/* light */", 20):
        assert total_share(listing, words) == pytest.approx(share, abs=8)
    assert "static void work(void) {" in listing and "never_called" not in listing


def test_a_rebuild_changes_nothing(built):
    built.record("./app")
    questions = "annotate p.strata work", "annotate p.strata work --asm"
    before = [built.ask(question) for question in questions]
    built.must(f"sed -i '1i /* moved down */' src/symbols/shares.c && {BUILD} -O0")
    assert [built.ask(question) for question in questions] == before


@pytest.mark.parametrize("function", ["work", "spend", "sprawling"])
def test_instructions_account_for_all_of_the_time(built, function):
    built.record("./app")
    for options in "", "--asm":
        rows = built.ask(f"annotate p.strata {function} {options}").splitlines()
        totals = [float(row[6:14].strip(" <%")) for row in rows if row[13:14] == "%"]
        assert sum(totals) == pytest.approx(100, abs=2)


def test_a_call_is_under_its_line_with_its_target_and_its_time(built):
    built.record("./app")
    listing = built.ask("annotate p.strata work --asm")
    assert re.search(r"/\* calling \*/\n.* call 0x\w+ +; callee\n", listing)
    assert total_share(listing, "; callee") == pytest.approx(20, abs=8)


def test_a_huge_function_is_kept_only_where_it_ran(built):
    built.record("./app")
    listing = built.ask("annotate p.strata sprawling --asm")
    assert "clock_gettime" in listing and " db 0x" not in listing
    assert 0 < listing.count("add rax, 0x0") < 3000
    assert built.ask("inspect app sprawling --asm").count("add rax, 0x0") == 6000


def test_no_source_keeps_it_out_and_annotate_then_looks_on_disk(built):
    built.record("./app", "--no-source")
    assert "/* heavy */" in built.ask("annotate p.strata work")
    built.must("mv src elsewhere")
    bare = built.ask("annotate p.strata work")
    assert "heavy" not in bare and "left out by --no-source" in bare
    assert re.search(r"\d%  +11\n", bare)
    assert "/* heavy */" in built.ask("annotate p.strata work --source-path elsewhere")


def test_source_that_changed_since_the_build_or_the_run_is_flagged(built):
    built.record("./app")
    assert "newer" not in built.ask("annotate p.strata work")
    built.must("touch -d '+1 hour' src/symbols/shares.c")
    built.record("./app")
    assert "newer than app" in built.ask("annotate p.strata work")
    built.record("./app", "--no-source")
    assert "newer than the run" in built.ask("annotate p.strata work")


def test_a_pipe_in_place_of_a_source_does_not_stall_the_recording(built):
    built.must("rm src/symbols/shares.c && mkfifo src/symbols/shares.c")
    built.record("./app")
    assert "not a regular file" in built.ask("annotate p.strata work")


def test_when_there_is_nothing_to_show_it_says_why(built):
    built.record("./app")
    assert "loaded but never sampled" in refusal(built, "p.strata never_called")
    assert "Did you mean sprawling?" in refusal(built, "p.strata sprawlign")
    assert "no samples with --focus" in refusal(built, "p.strata work --focus sprawling")
    assert "name a function" in refusal(built, "p.strata", status=2)
    built.must(f"{BUILD} -g0")
    built.record("./app")
    assert re.search("(?s)Build it with -g.*With --asm", refusal(built, "p.strata work"))
    assert "; callee" in built.ask("annotate p.strata work --asm")


def test_an_octave_function_shows_its_lines(bench):
    (bench.folder / "churn.m").write_bytes(
        b"function churn()\r\n  start = cputime();\r\n  while cputime() - start < 0.3\r\n"
        b"    sort(rand(1, 20000));\r\n  end\r\nend\r\n\r\nfunction other()\r\nend\r\n")
    bench.record("octave --no-gui --norc --no-history --quiet --eval churn")
    bench.must("rm churn.m")
    listing = bench.ask("annotate p.strata churn")
    assert total_share(listing, "sort(rand") > 80
    assert "function churn()\n" in listing and "other" not in listing


JAVA_LAYOUTS = {
    "beside-the-classes": ("lib/shop/books", "javac lib/shop/books/*.java", "-cp lib"),
    "without-package-folders": (".", "javac -d out Ledger.java", "-cp out"),
    "maven": ("app/src/main/java/shop/books",
              "javac -d app/target/classes app/src/main/java/shop/books/*.java",
              "--class-path=app/target/classes"),
    "sources-jar": ("hidden/shop/books",
                    "javac -d out hidden/shop/books/*.java && jar cf app.jar -C out . && "
                    "jar cf app-sources.jar -C hidden . && rm -r out", "-cp app.jar"),
}


def record_ledger(bench, folder, build, options):
    bench.must(f'mkdir -p {folder} && cp "{LEDGER}" {folder} && {build}')
    bench.record(f"java {options} shop.books.Ledger")


@pytest.mark.parametrize("layout", JAVA_LAYOUTS)
def test_java_source_is_found_from_the_class_path(bench, layout):
    record_ledger(bench, *JAVA_LAYOUTS[layout])
    bench.must("find . -name '*.java' -delete -o -name '*.jar' -delete")
    listing = bench.ask("annotate p.strata Ledger.balance")
    assert total_share(listing, "the compounding line") > 60
    assert "static BigInteger balance" in listing and "void main" not in listing


def test_java_source_elsewhere_is_found_on_the_source_path(bench):
    record_ledger(bench, "far/away", "javac -d out far/away/*.java", "-cp out")
    assert "not found in" in bench.ask("annotate p.strata Ledger.balance")
    with zipfile.ZipFile(bench.folder / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(LEDGER, "shop.module/shop/books/Ledger.java")
    for place in "far/away", "all.zip":
        listing = bench.ask(f"annotate p.strata Ledger.balance --source-path {place}")
        assert "compounding" in listing


def test_the_source_of_the_jdk_comes_from_its_src_zip(bench):
    if not (Path(shutil.which("java")).resolve().parents[1] / "lib" / "src.zip").exists():
        pytest.skip("this JDK's sources are not installed")
    record_ledger(bench, *JAVA_LAYOUTS["beside-the-classes"])
    listing = bench.ask("annotate p.strata java.math.BigInteger.multiply")
    assert "public BigInteger multiply(BigInteger val) {" in listing


def test_jit_code_shows_its_instructions_if_the_jit_gave_them(bench):
    (bench.folder / "mix.js").write_text(
        "function mix(x) {\n  for (let i = 0; i < 1e5; i++)\n"
        "    x = Math.imul(x, 0x1234567) >> 1;\n"
        "  return x;\n}\nwhile (process.cpuUsage().user < 5e5) mix(3);\n")
    bench.record("node --perf-prof --no-turbo-inlining mix.js")
    listing = bench.ask("annotate p.strata mix")
    assert total_share(listing, "for (let") + total_share(listing, "Math.imul") > 50
    assert re.search(r"mix\.js:3 .*\n(.*\n){0,8}.* imul .*0x1234567",
                     bench.ask("annotate p.strata mix --asm"))
    bench.record("node --perf-basic-prof --no-turbo-inlining mix.js")
    assert "a perf map has only names" in refusal(bench, "p.strata mix --asm")


def test_a_source_that_was_edited_gives_way_to_its_copy_on_the_source_path(bench):
    made = Composer("app", started_unix_ns=10**18)
    made.spend(10, f"main @ {bench.folder}/app.c:1")
    made.save(bench.folder / "p.strata")
    bench.must("echo edited >app.c; mkdir old; echo original >old/app.c; touch -d @0 old/app.c")
    assert "newer than the run" in bench.ask("annotate p.strata main")
    assert "1  original" in bench.ask("annotate p.strata main --source-path old")
