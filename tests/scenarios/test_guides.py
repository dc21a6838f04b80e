"""The guides' commands run as they are printed, and lead to the line that the guide names."""

import re
import shutil

import pytest

from workbench import ROOT, STRATA


@pytest.mark.parametrize("guide", ["java", "octave", "d"])
def test_a_guide_leads_to_its_hot_line(bench, guide):
    shutil.copytree(ROOT / "examples", bench.folder, dirs_exist_ok=True)
    bench.environment["PATH"] = f"{STRATA.parent}:{bench.environment['PATH']}"
    text = (ROOT / "docs" / f"{guide}.md").read_text()
    printed = "".join(bench.must(f"{command} 2>&1")
                      for command in re.findall(r"^\$ (.*)", text, re.M))

    def first_hot_line(output):
        return re.search(r"The hottest \w+ lines.*\n.*\n.* (\S+:\d+)\n", output)[1]

    assert first_hot_line(printed) == first_hot_line(text)
