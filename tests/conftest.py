import os

import pytest

from courier.bench.web.browser import chromium, find_chromium
from courier.core.errors import InputError
from courier.core.threads import ONE_THREAD

os.environ.update(ONE_THREAD)  # before NumPy and OpenCV start their thread pools

# These start ROS nodes. They run one after another, since two graphs could pick the same domain.
ON_A_GRAPH = {
    "test_browser.py",
    "test_multi_robot.py",
    "test_full_disk.py",
    "test_doctor_node.py",
    "test_gate_process.py",
    "test_graph.py",
    "test_lone_robot.py",
    "test_nav2.py",
    "test_nodes.py",
    "test_on_the_graph.py",
    "test_real_base.py",
    "test_robot.py",
    "test_safety_node.py",
    "test_standin.py",
}


@pytest.fixture(autouse=True, scope="module")
def robots_remember_nothing_of_other_tests(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


def pytest_configure(config):
    config.addinivalue_line("markers", "long: left to `make test-long`, so that `make test` stays under ten minutes")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes the graphs, first, while the other goes through the rest file by file."""
    items.sort(key=lambda item: item.path.name not in ON_A_GRAPH)
    for item in items:
        item.add_marker(pytest.mark.xdist_group("graph" if item.path.name in ON_A_GRAPH else item.path.stem))


@pytest.fixture(scope="module")
def browser():
    try:
        find_chromium()
    except InputError as missing:
        give_up = pytest.fail if os.environ.get("COURIER_REQUIRE_BROWSER") else pytest.skip
        give_up(f"The console's browser tests did not run. {missing}")
    with chromium() as browser:
        yield browser
