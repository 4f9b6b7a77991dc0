"""`courier prefer`."""

import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from courier.cli.options import Options, takes
from courier.cli.terminal import until_interrupted
from courier.cli.train import require_extra
from courier.core.errors import InputError
from courier.core.files import is_file, write_csv, write_json, write_yaml
from courier.web.address import parse_address

if TYPE_CHECKING:
    from courier.learning.preferences import Answer, Clip, Style

FEWEST_ANSWERS, LAST_WORD_S = 10, 0.5


@takes("profile settings params seed console jobs out")
def prefer(
    given: Options,
    answers: Annotated[int, Option(min=FEWEST_ANSWERS, max=1000, help="How many to ask for, in all.")] = 100,
) -> None:
    """Ask which of two clips drove better, and set comfort and courtesy by the answers. The same --out goes on."""
    require_extra()
    from courier.core.tables import read_numbers
    from courier.learning import preferences as p
    from courier.runs.run_config import FILE_NAME, load_config
    from courier.web.access import Keys
    from courier.web.rating import Rating
    from courier.web.server import WebServer

    config, address, folder = given.config(), parse_address(given.console), given.folder(resumes=True)
    path, kept, asked = folder / "answers.csv", list[p.Answer](), p.questions(given.seed)
    if is_file(path):
        if load_config(folder / FILE_NAME) != config:
            raise InputError(
                f"The answers in {folder} are about clips with other settings. Give those, or another --out."
            )
        kept = [p.Answer(*row) for row in read_numbers(path, p.Answer._fields).astype(int).tolist()]
        if not {*map(_pair, kept)} <= {*map(_pair, asked)}:
            raise InputError(f"{path} names a clip that there is not.")
    config.save(folder)
    print("Driving the clips.", flush=True)
    film = partial(p.film, config.settings, given.profile, given.seed)
    clips = [*given.workers().in_order(film, dict.fromkeys(range(p.STYLES), folder))]

    def keep(answer: p.Answer) -> int:
        kept.append(answer)
        write_csv(path, p.Answer._fields, kept)
        return len(kept)

    done, interrupted = {*map(_pair, kept)}, until_interrupted()
    rating = Rating(clips, config.profile.body.outline, [q for q in asked if _pair(q) not in done], answers, keep)
    rating.answered = len(kept)
    with address.listen() as listener, WebServer("rating.html", rating.routes, Keys(address.token)).in_thread(listener):
        print(f"Answer at {address.url(listener.getsockname()[1])}\nCtrl-C ends it early.", flush=True)
        while not (rating.is_over or interrupted()):
            time.sleep(0.1)
        time.sleep(LAST_WORD_S)
    if len(kept) < FEWEST_ANSWERS:
        raise InputError(f"It needs {FEWEST_ANSWERS} answers, and has {len(kept)}. To go on, give --out {folder}.")
    _conclude(folder, clips, kept, p.styles_round(config.settings))


def _pair(answer: "Answer") -> tuple[int, ...]:
    return answer.encounter, *sorted(answer[1:])


def _conclude(folder: Path, clips: "list[list[Clip]]", answers: "list[Answer]", styles: "list[Style]") -> None:
    """Answers that it predicts no better than a coin does change nothing."""
    import numpy as np

    from courier.bench.intervals import rate
    from courier.learning import preferences as p

    features = np.array([[clip.features for clip in each] for each in clips])
    taste, agreement = p.Taste(features, answers), rate(p.held_out_agreement(features, answers).sum(), len(answers))
    style = styles[taste.favourite if agreement.low > 0.5 else 0]
    weights = dict(zip(p.FEATURES, taste.weights.round(2).tolist(), strict=True))
    write_json(
        folder / "summary.json",
        {"answers": len(answers), "held_out": agreement._asdict(), "weights": weights, "style": style},
    )
    write_yaml(folder / "preferred.yaml", {"control": style})
    share, low, high = (f"{each:.0%}" for each in agreement)
    print(f"It predicts {share} of the answers that it has not seen ({low} to {high}).")
    if agreement.low <= 0.5:
        print("That may be chance, so the settings stay as they are. More answers may help.")
    print(", ".join(f"{name} {value:g}" for name, value in style.items()).capitalize() + ".")
    print(f"To drive so, give --settings {folder / 'preferred.yaml'}")
