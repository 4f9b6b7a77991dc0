"""What a result was made from, for its `settings.yaml`."""

from pathlib import Path

from courier.core.files import write_yaml
from courier.core.settings import Settings
from courier.recordings.bag import Bag


def save_settings(folder: Path, bag: Bag, settings: Settings, seed: int, **more: object) -> None:
    """With the topics and mounts as they were resolved."""
    source = {"bag": str(bag.path.resolve()), "topics": {key: topic.name for key, topic in bag.topics.items()}}
    resolved = {"profile": bag.profile.model_dump(mode="json"), "settings": settings.model_dump(mode="json")}
    write_yaml(folder / "settings.yaml", source | {"seed": seed} | more | resolved)
