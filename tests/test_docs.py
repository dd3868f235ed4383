import re
from pathlib import Path

import pytest

from tests.app.commands.episodes import EPISODES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def read_page(path):
    return path.read_text(encoding="utf-8")


def list_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", read_page(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    broken = []
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read_page(page)):
        path = page.parent / target if target else page
        if not path.exists() or (anchor and anchor not in list_anchors(path)):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def test_every_test_that_the_safety_page_names_exists():
    sources = "".join(map(read_page, (ROOT / "tests").rglob("test_*.py")))
    named = set(re.findall(r"`(test_\w+)`", read_page(ROOT / "docs" / "guide" / "safety.md")))
    assert named
    assert named - set(re.findall(r"def (test_\w+)", sources)) == set()


def test_every_episode_that_the_safety_page_names_exists():
    page = read_page(ROOT / "docs" / "guide" / "safety.md")
    named = set(re.findall(r"`test_episode\[(\w+)\]`", page))
    assert named
    assert named - set(EPISODES) == set()
