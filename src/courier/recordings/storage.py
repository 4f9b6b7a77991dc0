"""A bag of any format as topics and messages. Whatever is wrong with the files becomes one clear error."""

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from courier.core.errors import InputError, suggestion
from courier.core.files import files_beside, is_file, read_yaml
from courier.recordings import mcap

METADATA = "metadata.yaml"
MAGIC = {".bag": b"#ROSBAG V", ".mcap": b"\x89MCAP", ".db3": b"SQLite format 3"}
REPAIRS = {".bag": "rosbag reindex", ".mcap": "mcap recover", ".db3": "sqlite3 FILE .recover"}
TRANSFORMS = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")

Span = tuple[float, float]  # from and until, in seconds after the start of the recording


class Topic(NamedTuple):
    name: str
    type: str


class Record(NamedTuple):
    topic: Topic
    recorded_s: float  # by the recorder's clock
    message: Any


class Storage:
    """`topics` counts the messages of each topic that has any. Only those that are asked for are ever decoded."""

    def __init__(self, path: Path) -> None:
        self.path = _locate(path)
        self._is_ros1 = self.path.suffix == ".bag" and is_file(self.path)
        with ExitStack() as stack, self._blaming_the_bag():
            path = _plainly_named(_whole(self.path, stack), stack)
            self._reader = rosbag1.Reader(path) if self._is_ros1 else rosbag2.Reader(path)
            stack.enter_context(self._reader)
            self._opened = stack.pop_all()
        self.topics = Counter[Topic]()
        for connection in self._reader.connections:
            if connection.msgcount:
                self.topics[Topic(connection.topic, connection.msgtype)] += connection.msgcount

    def close(self) -> None:
        self._opened.close()

    @property
    def duration_s(self) -> float:
        return self._reader.duration / 1e9

    @property
    def start_s(self) -> float:
        return self._reader.start_time / 1e9

    def records(self, topics: Collection[Topic], span_s: Span | None = None) -> Iterator[Record]:
        """The messages of these topics, in recorded order."""
        types = _standard_types(self._is_ros1)
        decode = types.deserialize_ros1 if self._is_ros1 else types.deserialize_cdr
        for topic, recorded_s, raw in self.serialized(topics, span_s):
            with self._blaming_the_bag():
                message = decode(raw, topic.type)
            yield Record(topic, recorded_s, message)

    def serialized(self, topics: Collection[tuple[str, str]], span_s: Span | None = None) -> Iterator[Record]:
        """The same, as bytes."""
        start, stop = (self._reader.start_time + round(at * 1e9) for at in span_s) if span_s else (None, None)
        connections = [c for c in self._reader.connections if (c.topic, c.msgtype) in topics]
        if not connections:
            return  # to rosbags, none means all
        with self._blaming_the_bag():
            for connection, recorded_ns, raw in self._reader.messages(connections, start, stop):
                yield Record(Topic(connection.topic, connection.msgtype), recorded_ns / 1e9, raw)

    def publishers(self, topic: Topic) -> int:
        """How many the recorder met, or 0 if the bag does not say. ROS 2 notes the QoS of each, and ROS 1 its name."""
        notes = [c.ext for c in self._reader.connections if (c.topic, c.msgtype) == topic]
        if self._is_ros1:
            return len({getattr(note, "callerid", None) for note in notes} - {None})
        return max(len(getattr(note, "offered_qos_profiles", ())) for note in notes)

    @contextmanager
    def _blaming_the_bag(self) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            raise
        except Exception as error:  # each parser and decompressor under rosbags has errors of its own
            cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
            files = _bag_files(self.path) if self.path.is_dir() else [self.path]
            repair = f" `{REPAIRS[files[0].suffix]}` may save what a recorder left unfinished." if files else ""
            raise InputError(f"The bag {self.path} is truncated or damaged ({cause}).{repair}") from None


@cache
def _standard_types(ros1: bool) -> Typestore:
    """The types that we read have never changed, so a bag need not define them, and its other types do not matter."""
    types = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    for name in set(TRANSFORMS) - set(types.types):
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return types


def _locate(given: Path) -> Path:
    """The rosbag2 folder or the single file that someone means by this path."""
    path = Path(os.path.expanduser(given))  # noqa: PTH111 - pathlib's raises for an unknown user
    if os.path.isdir(path):  # noqa: PTH112 - pathlib's raises for a name that is too long
        if not is_file(path / METADATA):
            return _locate(_only_bag_in(path))
        # A lone file describes itself, and stays right when it is renamed or repaired and the metadata is not.
        files, (parts, compressed) = _bag_files(path), _listed_parts(path)
        return _locate(files[0]) if len(files) == 1 and len(parts) <= 1 and not compressed else path
    if not is_file(path):
        raise InputError(f"There is no bag at '{given}'.{suggestion(str(path), map(str, files_beside(path)))}")
    parts, compressed = _listed_parts(path.parent)
    if path.name == METADATA or (compressed and path.name in parts):
        return _locate(path.parent)
    with path.open("rb") as file:
        start = file.read(16)
    suffix = next((suffix for suffix, magic in MAGIC.items() if start.startswith(magic)), None)
    if suffix is None:
        what = "is not a bag" if start else "is empty"
        raise InputError(f"{path} {what}: give a rosbag2 folder, an .mcap or .db3 file, or a ROS 1 .bag file.")
    if suffix != path.suffix:
        raise InputError(f"{path} holds a bag, but to be read its name must end in {suffix}.")
    return path


def _bag_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix in MAGIC and is_file(path))


def _only_bag_in(folder: Path) -> Path:
    bags = _bag_files(folder) + sorted(path for path in folder.iterdir() if is_file(path / METADATA))
    if not bags:
        raise InputError(f"{folder} is not a bag: it holds no {METADATA}, and no .mcap, .db3 or .bag file.")
    if len(bags) > 1:
        raise InputError(f"{folder} holds {len(bags)} bags and no {METADATA}. Name one, such as {bags[0]}.")
    return bags[0]


def _listed_parts(folder: Path) -> tuple[list[str], bool]:
    """The files that the metadata names, and whether rosbag2 itself compressed them, which only the metadata tells."""
    with suppress(InputError, LookupError, TypeError, AttributeError):
        about = read_yaml(folder / METADATA)["rosbag2_bagfile_information"]
        compressed = str(about.get("compression_mode")).lower() in ("file", "message")
        return [Path(part).name for part in about["relative_file_paths"]], compressed
    return [], False


def _whole(path: Path, stack: ExitStack) -> Path:
    if not (path.suffix == ".mcap" and is_file(path) and mcap.is_cut_off(path)):
        return path
    logging.warning(f"The recording {path} was cut off. What it holds up to there is read.")
    mcap.recover(path, copy := Path(stack.enter_context(TemporaryDirectory()), path.name))
    return copy


def _plainly_named(path: Path, stack: ExitStack) -> Path:
    """rosbags hands SQLite the path as a URI, in which a folder such as 'run #2' would end early."""
    if not set("#?%") & set(str(path)):
        return path
    link = Path(stack.enter_context(TemporaryDirectory()), "bag" if path.is_dir() else f"bag{path.suffix}")
    link.symlink_to(path.resolve())
    return link
