import pytest

from courier.ros.client import joined
from courier.ros.domains import Claim


@pytest.fixture
def context(tmp_path):
    claim = Claim(None, tmp_path)
    with joined(claim.domain) as context:
        yield context
    claim.release()


@pytest.fixture
def keep(context):
    """Ends each node that is passed through it, or it would stay in a domain that a later test may pick."""
    nodes = []
    yield lambda node: nodes.append(node) or node
    for node in nodes:
        node.destroy_node()
