import json

import numpy as np
import pytest
import safetensors
import safetensors.numpy

from commands import courier
from courier.autonomy.weights import load_weights, save_weights
from courier.core.errors import InputError
from courier.core.files import share
from courier.core.profile import load_profile

SHIPPED = share() / "config" / "policy.safetensors"
PROFILE = load_profile()


def label_of(path):
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["campus_courier"])


def relabelled(**changes):
    header = {"campus_courier": json.dumps(label_of(SHIPPED) | changes)}
    return safetensors.numpy.save(safetensors.numpy.load_file(SHIPPED), header)


def test_the_shipped_weights_are_small_say_how_they_were_made_and_suit_both_robots():
    assert SHIPPED.stat().st_size < 2_000_000
    assert label_of(SHIPPED)["command"].startswith("courier train ")
    assert all(load_weights(None, load_profile(name)) for name in ("courier", "jackal"))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda whole: whole[:-100], "corrupt"),
        (lambda whole: whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:], "checksum"),
        (lambda whole: b"", "no safetensors file"),
        (lambda whole: whole * 20, "over the limit"),
        (lambda whole: safetensors.numpy.save({"weight": np.ones(3)}), "does not say what it was trained for"),
        (lambda whole: relabelled(encoder=0), "encoder 0"),
        (
            lambda whole: safetensors.numpy.save({"a": np.ones(3)}, {"campus_courier": json.dumps(label_of(SHIPPED))}),
            "shape",
        ),
    ],
)
def test_bad_weights_are_refused_with_the_reason(tmp_path, spoil, reason):
    (path := tmp_path / "w.safetensors").write_bytes(spoil(SHIPPED.read_bytes()))
    with pytest.raises(InputError, match=reason):
        load_weights(str(path), PROFILE)


def test_weights_from_a_run_that_diverged_are_refused(tmp_path):
    actor = load_weights(None, PROFILE)
    save_weights(path := tmp_path / "w", actor._replace(head=actor.head * np.nan), [PROFILE], "")
    with pytest.raises(InputError, match="not numbers"):
        load_weights(str(path), PROFILE)


def test_a_robot_that_it_was_not_trained_for_is_refused_before_anything_starts(tmp_path):
    wide = (share() / "config/robots/courier.yaml").read_text().replace("width_m: 0.55", "width_m: 0.9")
    (tmp_path / "wide.yaml").write_text(wide)
    done = courier("deliver", "--controller", "policy", "--profile", "wide.yaml", home=tmp_path)
    assert (done.returncode, "half width of 0.275, not 0.45" in done.stderr) == (2, True)
