"""The docs against the product: the commands that they show, their links, and the list of the public surface."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer

from courier import kit
from courier.cli.app import app
from courier.core.files import read_yaml
from courier.ros import topics
from courier.ros.nodes import nav2

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCES = [path for folder in ("src", "tests", "launch", "examples") for path in (ROOT / folder).rglob("*.py")]
SURFACE = (ROOT / "docs/reference/files.md").read_text()
REFERENCE = runpy.run_path(str(ROOT / "docs/reference/generate.py"))
FENCE = re.compile(r"^```.*?\n(.*?)^```", re.MULTILINE | re.DOTALL)
COURIER = typer.main.get_command(app)


def spans(text):
    return [" ".join(span.replace("\\|", "|").split()) for span in re.findall(r"`([^`]+)`", FENCE.sub("", text))]


def typed(text):
    """Each command in a block of code."""
    for block in FENCE.findall(text):
        for line in block.replace("\\\n", " ").splitlines():
            for command in re.split(r"[;&|]", line.partition(" #")[0]):
                if re.match(r"\s*(\w+=\S+ +)*(courier|make) ", command):
                    yield shlex.split(re.search(r"\b(courier|make) .*", command)[0])


def mentioned(text):
    """Each command in the prose. A table's heading such as "`courier bench fleet` …" goes on in its rows."""
    yield from (shlex.split(span) for span in spans(text) if re.match(r"(courier|make|bench) ", span))
    for cells, rows in re.findall(r"^(\|.*`courier [^`]+` ….*)\n((?:\|.*\n)+)", text, re.MULTILINE):
        column, start = next((n, spans(cell)[0]) for n, cell in enumerate(cells.split("|")) if "…" in cell)
        for row in rows.splitlines():
            yield from (shlex.split(f"{start} {rest}") for rest in spans(row.split("|")[column])[:1])


def check(words, whole):
    """Raise unless the command line takes these words. Unless `whole`, values may be left out or be placeholders."""
    if words[0] == "make":
        assert re.search(rf"^{words[1]}:", (ROOT / "Makefile").read_text(), re.MULTILINE), words
        return
    command, words = COURIER, words[words[0] == "courier" :]
    while words and hasattr(command, "commands") and words != ["--help"]:
        command, words = command.commands[words[0]], words[1:]
    if whole and "--help" not in words:
        command.make_context("courier", [word.strip("[]") for word in words])
    else:
        assert {word.strip("[]").partition("=")[0] for word in words if re.match(r"\[?--", word)} <= flags(command)


def flags(command):
    return {"--help", *(flag for option in command.params for flag in (*option.opts, *option.secondary_opts))}


def listed(heading):
    """What the first column of each table under a heading names, by the table's own first heading."""
    section = re.search(rf"^## {heading}\n(.*?)(?=^## |\Z)", SURFACE, re.MULTILINE | re.DOTALL)
    return {
        title: [span for row in rows.splitlines() for span in spans(row.split(" | ")[0])]
        for title, rows in re.findall(r"^\| (.*?) \|.*\n\| --- .*\n((?:\|.*\n)+)", section[1], re.MULTILINE)
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_on_a_page_are_real(page):
    for words in typed(page.read_text()):
        check(words, whole=True)
    for words in mentioned(page.read_text()):
        check(words, whole=False)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```\ncourier status; courier deliver --too Library  # a typo\n```", "--too"),
        ("```sh\ncourier deliver --seed many\n```", "integer"),
        ("```\ncourier map\n```", "Missing"),
        ("```\nmake cake\n```", "cake"),
        ("Run `courier bench\nbarns`.", "barns"),
        ("| `courier bench grid` … | result |\n| --- | --- |\n| `--pedestrians 0` | 1 |\n", "--pedestrians"),
    ],
)
def test_a_wrong_command_would_be_noticed(tmp_path, text, complaint):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(Exception, match=complaint):
        test_the_commands_on_a_page_are_real(tmp_path / "page.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_on_a_page_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", FENCE.sub("", page.read_text())):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", FENCE.sub("", target.read_text()), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_reference_is_what_the_code_gives():
    for path, text in REFERENCE["pages"]().items():
        assert path.read_text() == text, "Run `make docs`."


def test_the_reference_has_every_topic_action_and_service():
    named = {name for key, name in vars(topics).items() if key.isupper() and isinstance(name, str)}
    assert named | {nav2.NAVIGATE, nav2.AMCL_POSE} <= set(spans((ROOT / "docs/reference/topics.md").read_text()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_files_on_a_page_exist(page):
    for name in spans(page.read_text()):
        if re.fullmatch(r"(\w+/)+\w+\.py", name):
            assert any(path.match(name) for path in SOURCES), name


def test_the_code_points_only_to_pages_that_exist():
    for path in (*SOURCES, *ROOT.glob("config/**/*.yaml"), *ROOT.glob("worlds/*.yaml")):
        for name in re.findall(r"docs/[\w/-]+\.md", path.read_text()):
            assert (ROOT / name).exists(), f"{path} names {name}"


def test_every_page_can_be_reached_from_the_readme():
    linked = {ROOT / name for name in re.findall(r"\]\(([^)#]+\.md)", PAGES[0].read_text())}
    assert set(PAGES[1:]) <= linked


def test_every_format_that_ships_is_listed():
    patterns = listed("Files that it reads")["as in"]
    examples = {path for pattern in patterns for path in ROOT.glob(pattern)}
    assert all(any(ROOT.glob(pattern)) for pattern in patterns)
    assert {*ROOT.glob("config/**/*.yaml"), *ROOT.glob("worlds/*")} <= examples
    assert all(read_yaml(path)["format"] == 1 for path in examples if path.suffix == ".yaml")


def test_every_python_name_is_listed():
    tables = listed("Python")
    assert sorted(tables["in `courier.kit`"]) == sorted(kit.__all__)
    for module, name in (each.split(".") for each in tables["in `courier.learning`"]):
        assert f"\nclass {name}(" in (ROOT / "src/courier/learning" / f"{module}.py").read_text()
