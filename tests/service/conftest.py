import pytest

from desks import Puppets, running


@pytest.fixture(autouse=True)
def registry_of_its_own(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))


@pytest.fixture
def fleet():
    with running(Puppets()) as fleet:
        yield fleet


@pytest.fixture
def anyio_backend():
    return "asyncio"
