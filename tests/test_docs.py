"""The docs' examples run, and what is generated from the code is fresh."""

import re
import runpy

import pytest

from tests.support import ROOT, run_python

# A block that needs a model or a server is marked, on the line above it, with <!-- not run -->.
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {page.name: BLOCK.findall(page.read_text("utf-8")) for page in PAGES}


@pytest.mark.parametrize("page", [page for page in EXAMPLES if EXAMPLES[page]])
def test_a_pages_examples_run_in_order(page, tmp_path):
    # One rollout shows that a training example runs; that training works is tested elsewhere.
    code = re.sub(r"\.learn\([\d_]+", ".learn(1", "\n".join(EXAMPLES[page]))
    assert run_python(code + "\nprint('finished')", cwd=tmp_path).endswith("finished\n")


def test_tables_and_playthroughs_are_fresh():
    for path, text in runpy.run_path(ROOT / "scripts" / "generate_docs.py")["generated"]():
        assert path.read_text("utf-8") == text, (
            f"{path.name} is stale: run `make docs` and read the diff. "
            "If a seed now plays otherwise, raise the game's version."
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:|#)([\w./-]+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
