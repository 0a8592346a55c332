import re

import pytest

from conftest import ROOT
from docs.pages import DOCS, PAGES, README, prose
from traitscope.commands import command_names
from traitscope.limits_of_use import ABOUT_PSYCHOTICISM, LIMITS_OF_USE
from traitscope.settings.loading import Settings, declared_settings
from traitscope.settings_reference import manual_page

EACH_PAGE = pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name
)
SETTINGS = DOCS / "settings.md"


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_settings_page_is_the_schemas():
    """If not: python -m traitscope.settings_reference --markdown > docs/settings.md"""
    page = SETTINGS.read_text("utf-8")
    assert page == manual_page()
    assert re.findall(r"(?m)^\| `([\w.]+)`", page) == list(declared_settings())
    assert "| `input.sample`, `--sample` | `1.0` | number > 0, ≤ 1 |" in page


@EACH_PAGE
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@EACH_PAGE
def test_the_settings_that_a_page_names_exist(page):
    # Spark's own properties share a section's name, and so do some files.
    sections = "|".join(set(Settings.model_fields) - {"spark"})
    named = re.findall(
        rf"(?:`|--set )((?:{sections})\.(?!md|py|csv)[a-z_]+)", page.read_text("utf-8")
    )
    assert set(named) <= set(declared_settings())


def test_every_page_and_command_is_listed():
    paths = [page.relative_to(ROOT) for page in PAGES if page != README]
    assert [path for path in paths if f"({path})" not in prose(README)] == []
    listed = prose(DOCS / "commands.md")
    assert [name for name in command_names() if f"| `{name.replace('_', '-')} " not in listed] == []


def test_the_pages_that_the_code_cites_exist():
    sources = (file.read_text("utf-8") for file in (ROOT / "lib").rglob("*.py"))
    cited = {path for text in sources for path in re.findall(r"docs/[\w/-]+\.md", text)}
    assert cited and [path for path in cited if not (ROOT / path).exists()] == []


def test_the_files_that_the_architecture_names_exist():
    named = re.findall(r"`([\w/.]+(?:\.py|/))`", prose(DOCS / "architecture.md"))
    homes = ROOT, ROOT / "lib" / "traitscope"
    assert named and [n for n in named if not any((home / n).exists() for home in homes)] == []


def test_the_readme_gives_the_limits_in_the_reports_words():
    readme = " ".join(prose(README).split())
    assert LIMITS_OF_USE in readme and ABOUT_PSYCHOTICISM in readme
