"""The examples in the README and the manual run, and their links lead somewhere."""

import re
import subprocess
import sys

import pytest

import examples
from vocabularies import ROOT

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])


def run_examples(page, folder):
    command = [sys.executable, "-X", "utf8", examples.__file__, page]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=300)


@pytest.mark.parametrize("page", [page for page in PAGES if examples.program(page).strip()], ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, tmp_path):
    done = run_examples(page, tmp_path)
    assert done.returncode == 0, done.stderr


def test_a_broken_example_is_reported_at_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nx = 1\n```\n```sh\nexit\n```\n- Then:\n  ```python\n  assert x == 2\n  ```\n")
    done = run_examples(page, tmp_path)
    assert done.returncode == 1
    assert 'page.md", line 9' in done.stderr


def test_links_between_pages_lead_to_files_and_headings():
    def prose(page):
        return re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))

    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", prose(page))
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    def leads_somewhere(page, file, anchor):
        target = page.parent / file if file else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = [
        (page, *link)
        for page in [*PAGES, ROOT / "CHANGELOG.md"]
        for link in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    ]
    assert len(links) > 50
    assert [link for link in links if not leads_somewhere(*link)] == []
