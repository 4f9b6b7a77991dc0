import pytest


@pytest.fixture
def registry_of_its_own(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))


@pytest.fixture
def fleet(registry_of_its_own):
    from fleet_servers import Puppets, running  # a robot runs some of these tests, and has no OR-Tools

    with running(Puppets()) as fleet:
        yield fleet


@pytest.fixture
def anyio_backend():
    return "asyncio"
