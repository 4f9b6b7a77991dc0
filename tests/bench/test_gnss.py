import json
import math

import numpy as np
import pytest

import bagfiles
from commands import courier
from courier.bench.localization.gnss import read_reference, score
from courier.core.errors import InputError
from courier.recordings.track import ROW
from courier.world.datum import Datum

DATUM = Datum(latitude=45, longitude=9)


def reference(times):
    return np.column_stack((times, *DATUM.to_earth(1.0 * times, 0.0 * times)))


def test_gaussian_errors_score_as_theory_says():
    covariance, rows = np.array(((4.0, 1.8), (1.8, 1.0))), np.zeros(5000, ROW)
    errors = np.random.default_rng(0).multivariate_normal((0, 0), covariance, len(rows))
    rows["t"] = np.linspace(0, 99, len(rows))
    rows["x"], rows["y"] = rows["t"] + errors[:, 0], errors[:, 1]
    rows["var_x"], rows["var_y"], rows["cov_xy"] = 4.0, 1.0, 1.8
    found = score(rows, DATUM, reference(np.arange(100)))
    assert found.rmse_m == pytest.approx(math.sqrt(5), rel=0.03)
    assert found.coverage == pytest.approx(0.95, abs=0.01)
    assert found.coverage_by_sigmas == pytest.approx(0.923, abs=0.01)  # P(1.9 a² + 0.1 b² < 5.99)


def test_only_poses_that_the_reference_covers_count():
    rows = np.ones(7, ROW)
    rows["t"], rows["cov_xy"] = (-1, 0, 0.5, 5, 10, 11, 12), 0
    assert score(rows, DATUM, reference(np.array((0, 1, 10, 11)))).poses == 4
    assert score(rows, DATUM, reference(np.array((50, 51)))) is None


def test_a_reference_is_put_in_order_without_its_gaps(tmp_path):
    (tmp_path / "r.csv").write_text("lon,lat,t\n9.5,45,2\nnan,nan,3\n9,45,1\n")
    assert read_reference(tmp_path / "r.csv").tolist() == [[1, 45, 9], [2, 45, 9.5]]


@pytest.mark.parametrize(
    ("text", "cause"), [("t,lat,lon\n1,2,3", "two or more"), ("t,lat,lon\n1,2,3\n2,95,3", "degrees")]
)
def test_a_bad_reference_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "r.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_reference(tmp_path / "r.csv")


@bagfiles.on_public_recordings
def test_on_a_real_recording_it_beats_a_simple_filter_and_is_honest(tmp_path):
    assert (
        courier("bench", "localize", bagfiles.PUBLIC / "nclt_2013-01-10", "--out", tmp_path, home=tmp_path).returncode
        == 0
    )
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["mean_rmse_m"] < 5.5
    assert 0.85 < summary["coverage_by_sigmas"] < 0.99
