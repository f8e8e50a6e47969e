"""The docs' links, and their tables against the code."""

import re
from pathlib import Path

import typer

from hpnet_cli.main import app
from hpnet_service.settings import Settings

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/**/*.md"))]
MOST_WORDS_IN_THE_GUIDE = 6000


def commands(group, prefix=""):
    """Each command's name, with its options."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            flags = [flag for each in command.params for flag in each.opts + each.secondary_opts]
            yield prefix + name, {flag for flag in flags if flag.startswith("--")}


OPTIONS = dict(commands(typer.main.get_command(app)))


def table(page, heading):
    """Each row, by column, of the reference page's tables whose first column has this heading."""

    def cells(line):
        return [cell.strip() for cell in line.split("|")[1:-1]]

    text = (ROOT / "docs/reference" / page).read_text()
    for header, rows in re.findall(rf"^(\| {heading} \|.*)\n.*\n((?:\|.*\n)+)", text, re.M):
        for row in rows.splitlines():
            yield dict(zip(cells(header), cells(row), strict=True))


def quoted(cell):
    return re.findall(r"`([^`]+)`", cell)


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    for page in PAGES:
        links = re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]*)#?([^)"]*)', page.read_text())
        for path, anchor in links:
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors(target), (page, path, anchor)


def test_the_readme_lists_every_page():
    for page in PAGES[1:]:
        assert f"({page.relative_to(ROOT).as_posix()})" in README.read_text()


def test_the_guide_is_short():
    words = sum(len(page.read_text().split()) for page in ROOT.glob("docs/guide/*.md"))
    assert words <= MOST_WORDS_IN_THE_GUIDE


def test_every_command_in_the_docs_has_the_options_that_it_is_given():
    pattern = rf"hpnet ({'|'.join(OPTIONS)})\b([^`\n|]*)"
    for page in PAGES:
        for name, rest in re.findall(pattern, page.read_text()):
            assert set(re.findall(r"--[\w-]+", rest)) <= OPTIONS[name], (page, name, rest)


def test_the_command_lines_tables_have_every_command_and_option():
    listed = {
        re.match(r"[a-z -]+", usage)[0].strip(): set(quoted(row["Options"]))
        for row in table("command-line.md", "Command")
        for usage in quoted(row["Command"])
    }
    page = (ROOT / "docs/reference/command-line.md").read_text()
    for name in quoted(re.search(r"^(.*) also take these", page, re.M)[1]):
        for row in table("command-line.md", "Option"):
            listed[name].update(quoted(row["Option"]))
    for row in table("settings.md", "Variable"):
        listed["serve"].update(set(quoted(row.get("Flag", ""))) - {"BUNDLE"})
    assert listed == OPTIONS


def test_the_settings_table_has_every_setting_with_its_default():
    defaults = {}
    for row in table("settings.md", "Variable"):
        variables = quoted(row["Variable"])
        defaults |= zip(variables, quoted(row["Default"]) or [None] * len(variables), strict=True)
    fields = {f"HPNET_{name.upper()}": field for name, field in Settings.model_fields.items()}
    assert defaults.keys() == fields.keys()
    for name, field in fields.items():
        if isinstance(field.default, bool):
            assert defaults[name] == ("on" if field.default else "off"), name
        else:
            assert defaults[name] == (str(field.default) if field.default else None), name
