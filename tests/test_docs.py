"""The docs against the product: the commands and examples that they show, their links, and the public surface."""

import ast
import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import rasterio
import typer
import yaml

from courier import kit
from courier.cli.app import app
from courier.core.errors import InputError
from courier.core.files import read_yaml, write_yaml
from courier.core.plugins import load_plugin
from courier.core.settings import Settings, load_settings
from courier.fleet.orderfile import load_orders
from courier.ros import topics
from courier.ros.nodes import nav2
from courier.runs.run_config import make_config
from courier.testing.stop_rig.sweep import load_sweep, plan_trials
from courier.world.formats.load import load_world
from courier.world.formats.scenariofile import load_scenario
from exports import Export
from graphs import dispatcher_of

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
    while words and hasattr(command, "commands") and words not in (["--help"], ["--version"]):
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


def examples(language):
    return [
        pytest.param(block, id=f"{page.name}-{number}")
        for page in PAGES
        for number, block in enumerate(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S))
    ]


def make_the_maps_under(world, folder):
    """A made-up export round the example's datum, with the ids that it overrules, and a ROS map of an empty room."""
    if "osm" in world:
        export = Export()
        ids = {"node": export.node((12, 0), barrier="gate", locked="yes")}
        ids["way"] = export.way([(-40, 40), (40, 40)], highway="footway")
        export.way([(12, -20), (12, 0), (12, 40)], highway="footway")
        text = export.xml()
        for kind, number in (name.split("/") for name in (*world.get("overrule", ()), *world.get("approved", ()))):
            text = text.replace(f'"{ids[kind]}"', f'"{number}"')
        shifts = {"lat": world["datum"]["latitude"] - 47, "lon": world["datum"]["longitude"] - 8}
        text = re.sub(r'(lat|lon)="(.*?)"', lambda at: f'{at[1]}="{float(at[2]) + shifts[at[1]]:.7f}"', text)
        (path := folder / world["osm"]).parent.mkdir(exist_ok=True)
        path.write_text(text)
    if "elevation" in world:
        grid = rasterio.Affine(
            1e-4, 0, world["datum"]["longitude"] - 0.002, 0, -1e-4, world["datum"]["latitude"] + 0.002
        )
        with rasterio.open(folder / world["elevation"], "w", "GTiff", 40, 40, 1, "EPSG:4326", grid, "float32") as tif:
            tif.write(np.full((1, 40, 40), 500, np.float32))
    for name in filter(
        None, (world.get("ros_map"), world.get("keep_out_mask"), world.get("speed_mask", {}).get("map"))
    ):
        (path := folder / name).parent.mkdir(exist_ok=True)
        (room := PIL.Image.new("L", (60, 60))).paste(254, (2, 2, 58, 58))
        room.save(path.with_name("map.pgm"))
        thresholds = {"negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}
        write_yaml(path, {"image": "map.pgm", "resolution": 0.1, "origin": [0, 0, 0], **thresholds})


@pytest.mark.parametrize("text", examples("yaml"))
def test_a_yaml_example_loads(text, tmp_path, monkeypatch):
    (path := tmp_path / "example.yaml").write_text(text)
    content = yaml.safe_load(text)
    if "scenarios" in content:
        trials = plan_trials(load_sweep(path, config := make_config()), config, None, on_graph=False)
        assert {trial.scenario for trial in trials} == set(content["scenarios"])
    elif "people" in content:
        assert len(load_scenario(path).people) == len(content["people"])
    elif content.keys() <= Settings.model_fields.keys():
        shutil.copy(ROOT / "examples/plugins.py", tmp_path)
        (tmp_path / "my_package").mkdir()
        (tmp_path / "my_package/mpc.py").write_text("class Mpc:\n    observe = step = None\n")
        monkeypatch.syspath_prepend(tmp_path)
        assert all(load_plugin(role, name) for role, name in load_settings(path).plugins if name)
    else:
        make_the_maps_under(content, tmp_path)
        world = load_world(path)
        assert len(world.levels) == 1 + len(content.get("floors", ()))
        assert set(content.get("places", ())) <= {place.name for place in world.places}


@pytest.mark.parametrize("text", examples("python"))
def test_a_python_example_compiles_and_imports_names_that_exist(text):
    compile(text, "example", "exec")
    for node in ast.walk(ast.parse(text)):
        # Nav2's own package is not installed here.
        if isinstance(node, ast.Import | ast.ImportFrom) and "nav2_simple_commander" not in ast.unparse(node):
            exec(ast.unparse(node), {})


@pytest.mark.parametrize("text", examples("csv"))
def test_an_example_sheet_is_ordered_whole(text, tmp_path):
    (path := tmp_path / "orders.csv").write_text(text)
    assert len(load_orders(dispatcher_of(), path, 0.0).orders) == len(text.splitlines()) - 1


@pytest.mark.parametrize("text", examples("json"))
def test_an_example_for_an_mcp_client_starts_a_real_command(text):
    check(json.loads(text)["mcpServers"]["courier"]["args"], whole=True)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("features: [{kind: footpat, line: [[0, 0], [9, 0]]}]", "footpat"),
        ("osm: a.osm\ndatum: {latitude: 42, longitude: -88}\noverrule: {way/7: shut}", "overrule"),
        ("plugins: {planner: plugins.py:Beelines}", "Beelines"),
        ("scenarios: {mine: {triggers: [e_stop]}}", "e_stop"),
    ],
)
def test_a_wrong_example_would_be_noticed(tmp_path, monkeypatch, text, complaint):
    with pytest.raises(InputError, match=complaint):
        test_a_yaml_example_loads(text, tmp_path, monkeypatch)


def test_the_api_page_gives_the_true_number_of_guesses():
    assert f"After {load_settings().mission.max_wrong_codes} wrong ones" in (ROOT / "docs/api.md").read_text()


def test_the_guide_says_what_to_turn_off_on_a_create_3():
    (row,) = re.findall(r"^\| \[`turtlebot4`.*", (ROOT / "docs/guides/deploy.md").read_text(), re.MULTILINE)
    assert "reflexes.REFLEX_BUMP" in row and "buttons" in row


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
    shipped = {path for pattern in patterns for path in ROOT.glob(pattern)}
    assert all(any(ROOT.glob(pattern)) for pattern in patterns)
    assert {*ROOT.glob("config/**/*.yaml"), *ROOT.glob("worlds/*")} <= shipped
    assert all(read_yaml(path)["format"] == 1 for path in shipped if path.suffix == ".yaml")


def test_every_python_name_is_listed():
    tables = listed("Python")
    assert sorted(tables["in `courier.kit`"]) == sorted(kit.__all__)
    for module, name in (each.split(".") for each in tables["in `courier.learning`"]):
        assert f"\nclass {name}(" in (ROOT / "src/courier/learning" / f"{module}.py").read_text()
