"""What a run leaves behind is kept, and what it prints is safe to paste."""

import subprocess
import sys

import pytest

import courier as package
from commands import YARD, courier
from courier.errors import suggestion
from courier.files import share
from courier.ranges import load_ranges

KERNEL = "from courier.kernels import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"
USE = "import mine; print(mine.twice(21), sum(mine.twice.stats.cache_hits.values()))"


def test_an_out_folder_takes_the_same_command_again_and_no_other(tmp_path):
    plan = "plan", "--world", YARD, "--from", "post", "--out", "run", "--to"
    assert [courier(*plan, "hall", home=tmp_path).returncode for _ in range(2)] == [0, 0]
    before = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    refused = courier(*plan, "3,0", home=tmp_path)
    assert (refused.returncode, "holds the results of another run" in refused.stderr) == (2, True)
    back = courier("plan", "--world", YARD, "--from", "hall", "--out", "run", "--to", "post", home=tmp_path)
    assert (back.returncode, "holds the results of another run" in back.stderr) == (2, True)
    assert before == {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}


def test_a_delivery_repeats_from_its_own_settings(tmp_path):
    courier("deliver", "--world", "room", "--seed", 3, "--in-process", "--out", "one", home=tmp_path)
    again = courier("deliver", "--settings", "one/settings.yaml", "--in-process", "--out", "two", home=tmp_path)
    assert again.returncode == 0, again.stdout + again.stderr
    assert (tmp_path / "one/trajectory.csv").read_text() == (tmp_path / "two/trajectory.csv").read_text()


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
def test_a_damaged_kernel_is_compiled_again_and_then_cached(tmp_path, monkeypatch, suffix):
    def use():
        return subprocess.run([sys.executable, "-c", USE], cwd=tmp_path, capture_output=True, text=True).stdout.split()

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "mine.py").write_text(KERNEL)
    assert use() == ["42", "0"]
    (path,) = tmp_path.rglob(f"*{suffix}")
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 3].ljust(len(whole) // 2, b"\0") + whole[len(whole) // 2 :])
    assert (use(), use()) == (["42", "0"], ["42", "1"])


def test_ranges_that_are_left_out_are_the_defaults(tmp_path):
    (tmp_path / "wet.yaml").write_text("friction: 0.4\n")
    assert load_ranges(tmp_path / "wet.yaml") == load_ranges().model_copy(update={"friction": (0.4, 0.4)})


def test_only_a_near_name_is_suggested():
    assert suggestion("bems", ["yaw_deg", "beams"]) == " Did you mean 'beams'?"
    assert suggestion("type", ["yaw_deg", "beams"]) == " The choices are yaw_deg, beams."


def test_the_version_in_reports_is_the_projects():
    assert f'version = "{package.__version__}"' in (share() / "pyproject.toml").read_text()
