"""What a run leaves behind is kept, and what it prints is safe to paste."""

import courier as package
from commands import YARD, courier
from courier.errors import suggestion
from courier.files import share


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


def test_only_a_near_name_is_suggested():
    assert suggestion("bems", ["yaw_deg", "beams"]) == " Did you mean 'beams'?"
    assert suggestion("type", ["yaw_deg", "beams"]) == " The choices are yaw_deg, beams."


def test_the_version_in_reports_is_the_projects():
    assert f'version = "{package.__version__}"' in (share() / "pyproject.toml").read_text()
