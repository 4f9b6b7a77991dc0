"""Training, briefly, and its arithmetic against the textbook."""

import numpy as np
import pytest

from courier.autonomy.policy.encoder import SIZE
from courier.autonomy.policy.network import MEMORY, decide
from courier.autonomy.weights import load_weights
from courier.core.errors import InputError
from courier.core.profile import load_profile
from courier.learning import ppo
from courier.learning.curriculum import BUDGETS, FIRST_PRICES, PASS_EPISODES, Curriculum, Standing
from courier.learning.dqn import n_step
from courier.learning.model import act, actor_of, new_params
from courier.learning.planar_env import PlanarVectorEnv
from courier.learning.ppo_loop import STRETCH
from courier.learning.rewards import DAWDLING
from courier.learning.training import ROBOTS, Plan, train

ROUND = ROBOTS * STRETCH
BRIEF = Plan(
    seed=0,
    steps=0,
    demonstrations=0,
    courses=30,
    profiles=("courier",),
    randomize="default",
    barn=None,
    memory=True,
    curriculum=True,
)


def run(out, **changes):
    return train(BRIEF.model_copy(update=changes), out, "courier train", lambda *_: None)


def return_of(path):
    """Over five seconds, on courses that it has not seen. Standing still gets zero."""
    env, actor = PlanarVectorEnv(64, courses=15, course_seed=9), load_weights(str(path), load_profile())
    observations, memories, total = env.reset(seed=9)[0], np.zeros((64, MEMORY), np.float32), 0.0
    for _ in range(50):
        observations, rewards, *_ = env.step(
            [decide(actor, *pair) for pair in zip(observations, memories, strict=True)]
        )
        total += rewards.mean() + DAWDLING
    return total


def test_practice_raises_the_return_and_resumes_where_it_stopped(tmp_path):
    run(tmp_path)
    untrained = return_of(tmp_path / "policy.safetensors")
    first = run(tmp_path, steps=2 * ROUND)
    rounds = run(tmp_path, steps=18 * ROUND)
    assert (len(rounds), rounds[:2]) == (18, first)
    assert return_of(tmp_path / "policy.safetensors") > untrained + 0.5
    assert (tmp_path / "curves.png").stat().st_size > 10_000
    with pytest.raises(InputError, match="another seed"):
        run(tmp_path, seed=1)
    (tmp_path / "checkpoint.safetensors").write_bytes(b"half a file")
    with pytest.raises(InputError, match="corrupt"):
        run(tmp_path)


def test_imitating_the_mpc_alone_already_drives(tmp_path):
    run(tmp_path, demonstrations=1024)
    assert return_of(tmp_path / "imitation.safetensors") > 2


@pytest.mark.parametrize("remembers", [True, False])
def test_the_robots_network_is_the_one_that_was_trained(remembers):
    params, rng = new_params(1), np.random.default_rng(1)
    observations = rng.normal(size=(6, 1, SIZE)).astype(np.float32)
    trained, _ = act(params, observations, np.zeros((6, 1), bool), np.zeros((1, MEMORY), np.float32), remembers)
    actor, memory = actor_of(params, remembers), np.zeros(MEMORY, np.float32)
    assert np.array([decide(actor, seen[0], memory) for seen in observations]) == pytest.approx(
        np.array(trained)[:, 0], abs=1e-5
    )
    assert memory.any() == remembers


def test_advantages_are_discounted_sums_of_surprises_that_stop_at_an_ending():
    rng, never = np.random.default_rng(2), np.zeros((6, 1), bool)
    rewards, values, terminated = rng.normal(size=(6, 1)), rng.normal(size=(7, 1)), np.arange(6)[:, None] == 3
    surprises = (rewards + ppo.DISCOUNT * values[1:] * ~terminated - values[:-1])[:, 0]
    by_hand = [np.polyval(surprises[step : 4 if step < 4 else 6][::-1], ppo.DISCOUNT * ppo.TRACE) for step in range(6)]
    assert ppo.advantages_of(rewards, values, terminated, never)[:, 0] == pytest.approx(by_hand, abs=1e-5)


def test_only_an_overspent_cost_gets_dearer_and_only_success_raises_the_level():
    curriculum, costs = Curriculum(Standing(level=0.2)), np.tile(BUDGETS * (2, 0.5, 0.5, 2), (PASS_EPISODES, 1))
    curriculum.review([True, False] * (PASS_EPISODES // 2), costs)
    assert np.greater(curriculum.standing.prices, FIRST_PRICES).tolist() == [True, False, False, True]
    assert curriculum.standing.level == 0.2
    curriculum.review([True] * PASS_EPISODES, costs)
    assert curriculum.standing.level == 0.3


def test_a_budget_that_cannot_be_kept_does_not_raise_its_price_for_ever():
    curriculum = Curriculum(Standing(level=1.0))
    for _ in range(3000):
        curriculum.review([False], 2 * BUDGETS[None])
    assert np.divide(curriculum.standing.prices, FIRST_PRICES).max() < 10


def test_dqn_learns_to_get_on_and_its_weights_drive_the_robots_network(tmp_path):
    rounds = run(tmp_path, method="dqn", memory=False, steps=32 * ROUND)
    first, last = (
        np.average([row["return"] for row in some], weights=[row["episodes"] for row in some])
        for some in (rounds[:12], rounds[-8:])
    )
    assert last > first + 5
    assert return_of(tmp_path / "policy.safetensors") > 0


def test_a_return_over_several_steps_stops_at_an_ending():
    rewards, ended = np.array([[1.0, 1.0], [2.0, 2.0], [4.0, 4.0]]), np.array([[0, 0], [0, 1], [0, 0]])
    returns, discounts = n_step(rewards, ended)
    assert returns == pytest.approx([1 + 2 * ppo.DISCOUNT + 4 * ppo.DISCOUNT**2, 1 + 2 * ppo.DISCOUNT])
    assert discounts == pytest.approx([ppo.DISCOUNT**3, 0])
