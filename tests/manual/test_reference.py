import re

import pytest

from tests.manual import reference
from tests.support.processes import ROOT


@pytest.mark.parametrize("slug", reference.PAGES)
def test_a_generated_page_is_up_to_date(slug):
    assert reference.path_of(slug).read_text() == reference.up_to_date(slug), "Run `make docs`."


def test_the_manual_names_no_variable_that_nothing_reads():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    named = {
        name for page in pages for name in re.findall(r"TASKBAY_\w+[^\W_]\b", page.read_text())
    }
    of_client = re.findall(r"TASKBAY_\w+", "".join(map(read, (ROOT / "client").rglob("*.py"))))
    of_server = named - {*of_client} - {name for name in named if name.startswith("TASKBAY_TEST_")}
    assert of_server == {name for name in reference.variables() if name.startswith("TASKBAY_")}


def read(path):
    return path.read_text()
