"""Training the network that tells people from other things, by backpropagation through each track's life."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from courier.autonomy.perception.classifier import MEMORY, Classifier, Verdict, classify, shapes
from courier.autonomy.perception.features import SIZE, headings
from courier.autonomy.perception.people import PeopleTracker
from courier.core.geometry import Array, Pose, norms
from courier.core.profile import Mount
from courier.core.readings import Scan
from courier.core.settings import PerceptionSettings
from courier.core.visibility import View
from courier.learning.scan_scenes import SCANS, Moment, drive, revisit

UNSEEN = 0.3  # the weight of a scan in which a track has no cluster
UNSTIRRED = 0.2  # the weight of someone who has only stood so far. Real rooms hold many things like legs
STIRRING_MPS = 0.13
FEWEST_SCANS, REVISITS = 50, 0.12  # of each recording; its stretches, for each made-up drive
ON_M = 0.55  # a track that strays further from its person is one no more
MOTION_WEIGHT = 0.15  # of correcting the filter, beside telling people apart
BATCH, KEPT_CLUTTER = 96, 0.35  # most tracks are clutter, so only this share of those is kept, and counts for all


class Lessons(NamedTuple):
    """Rows of SCANS steps, into which the lives of tracks are packed end to end."""

    features: Array
    errors: Array  # the filter's, as the network is to correct them
    is_person: Array
    weights: Array
    begins: Array


def train(
    recordings: Sequence[Sequence[tuple[Scan, Pose]]],
    drives: int,
    updates: int,
    settings: PerceptionSettings,
    seed: int,
    report: Callable[[str, float], None],
) -> Classifier:
    """`report` hears what is being done, and the share of it that is."""
    rng, every = np.random.default_rng(seed), []
    scenes = [drive(own) for own in rng.integers(1 << 32, size=drives).tolist()]
    for scans in recordings:
        scenes += (revisit(scans, own) for own in rng.integers(1 << 32, size=math.ceil(REVISITS * drives)).tolist())
    for done, scene in enumerate(scenes):
        report("Driving", done / len(scenes))
        every += lives(scene, settings, rng)
    return fit(packed(every, rng), updates, seed, partial(report, "Learning"))


def lives(moments: Iterable[Moment], settings: PerceptionSettings, rng: np.random.Generator) -> list[Array]:
    """Of the tracks in one drive: for each scan the features, the errors, whether it was a person, and the weight."""
    moments = list(moments)
    walks = np.array([moment.pose.apply(moment.people[:, :2]) for moment in moments])
    stamps, steps = np.array([moment.scan.stamp for moment in moments]), np.arange(len(moments))
    before, after = np.maximum(steps - 1, 0), np.minimum(steps + 2, steps[-1])  # a little ahead, as a forecast needs
    truths = np.stack((walks, (walks[after] - walks[before]) / (stamps[after] - stamps[before])[:, None, None]), axis=2)
    tracker, rows = PeopleTracker({}, settings, itertools.count()), []
    theirs = np.empty(0, int)  # the tracks that were last seen on a person
    for (scan, pose, people, on_people), truth in zip(moments, truths, strict=True):
        view = View(scan, Mount(frame=""))
        (owners, features), tracks = tracker.follow(view, pose), tracker.tracker.tracks
        on_person = np.isin(tracks["id"], owners[on_people[np.isfinite(view.ranges)]])
        is_theirs = np.where(tracks["parts"][:, 0] >= 0, on_person, np.isin(tracks["id"], theirs))
        apart_m = norms(tracks["position"][:, None] - truth[:, 0])
        is_near, filtered = apart_m < ON_M, np.stack((tracks["position"], tracks["velocity"]), axis=1)
        errors = (truth[apart_m.argmin(axis=1)] if len(truth) else filtered) - filtered
        errors = (errors @ (1, 1j) / headings(tracks)[:, None]).view(float)
        weights = np.where(tracks["parts"][:, 0] >= 0, 1.0, UNSEEN)
        theirs, stirs = tracks["id"][is_theirs], is_near @ (people[:, 2] > STIRRING_MPS)
        rows.append(np.column_stack((tracks["id"], stirs, features, errors, is_theirs & is_near.any(axis=1), weights)))
    table = np.concatenate(rows)
    table, kept = table[np.argsort(table[:, 0], kind="stable")], []
    for life in np.split(table, np.flatnonzero(np.diff(table[:, 0])) + 1):
        is_person = life[:, -2] > 0
        life[is_person & (life[:, 1].cumsum() == 0), -1] *= UNSTIRRED
        if is_person.any() or (len(life) and rng.random() < KEPT_CLUTTER):
            life[:, -1] /= 1.0 if is_person.any() else KEPT_CLUTTER
            kept.append(life[:, 2:].astype(np.float16))
    return kept


def packed(every: list[Array], rng: np.random.Generator) -> Lessons:
    rows, begins, used = [np.zeros((SCANS, SIZE + 6), np.float16)], [np.zeros(SCANS, bool)], [0]
    for life in (every[index] for index in rng.permutation(len(every))):
        row = next(
            (row for row in range(max(len(rows) - 8, 0), len(rows)) if used[row] + len(life) <= SCANS), len(rows)
        )
        if row == len(rows):
            rows, begins, used = [*rows, np.zeros_like(rows[0])], [*begins, np.zeros(SCANS, bool)], [*used, 0]
        rows[row][used[row] : used[row] + len(life)], begins[row][used[row]] = life, True
        used[row] += len(life)
    table = np.stack(rows, axis=1)
    return Lessons(table[..., :SIZE], table[..., SIZE:-2], table[..., -2], table[..., -1], np.stack(begins, axis=1))


def fit(lessons: Lessons, updates: int, seed: int, report: Callable[[float], None]) -> Classifier:
    rng = np.random.default_rng(seed)
    layers = {name: jnp.asarray(rng.normal(0, shape[0] ** -0.5, shape)) for name, shape in shapes(SIZE).items()}
    layers["gate"] = layers["gate"].at[-1].set(jnp.linspace(-2.5, 0.5, MEMORY))  # some memories last, and some do not
    optimizer = optax.chain(
        optax.clip_by_global_norm(1.0), optax.adamw(optax.cosine_decay_schedule(8e-3, updates), weight_decay=0.02)
    )

    def loss(layers: Classifier, batch: Lessons) -> jax.Array:
        def step(memory: jax.Array, given: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, Verdict]:
            return classify(layers, given[0], memory * ~given[1][:, None], jnp)

        _, said = jax.lax.scan(step, jnp.zeros((BATCH, MEMORY)), (batch.features.astype(float), batch.begins))  # type: ignore[arg-type]
        mistaken = optax.sigmoid_binary_cross_entropy(said.log_odds, batch.is_person.astype(float)) * batch.weights
        # By a Laplace distribution in the plane, since a track now and then leaps to another's legs.
        left = optax.safe_norm(batch.errors.reshape(said.corrections.shape) - said.corrections, 1e-4, axis=-1)
        unlikely = (math.sqrt(3) * left / said.sigmas + 2 * jnp.log(said.sigmas)).sum(axis=-1) * batch.is_person
        return (mistaken + MOTION_WEIGHT * unlikely).mean()

    @jax.jit
    def update(layers: Classifier, state: optax.OptState, batch: Lessons) -> tuple[Any, optax.OptState]:
        changes, state = optimizer.update(jax.grad(loss)(layers, batch), state, layers)
        return optax.apply_updates(layers, changes), state

    state = optimizer.init(layers)
    for done in range(updates):
        rows = rng.integers(lessons.begins.shape[1], size=BATCH)
        layers, state = update(layers, state, Lessons(*(part[:, rows] for part in lessons)))
        report(done / updates)
    return {name: np.asarray(matrix, np.float32) for name, matrix in layers.items()}
