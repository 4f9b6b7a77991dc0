"""Changing a few entries of a YAML file that somebody typed. Their comments stay, and the layout is tidied."""

import io
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.resolver import VersionedResolver

from courier.core.errors import InputError
from courier.core.files import atomic, read_yaml


class _AsTyped(VersionedResolver):
    """Every value stays the text that it was, so that room 1.10 is not rewritten as 1.1."""

    @property
    def versioned_resolver(self) -> dict[str, Any]:
        return {}


class YamlText:
    """A section is a mapping or a list under a top-level key. `content` is the file as it was read."""

    def __init__(self, path: Path) -> None:
        self.content, self._path = read_yaml(path), path
        with path.open(encoding=json.detect_encoding(path.read_bytes())) as file:
            self._typed, self._newline = file.read(), "\r\n" if file.newlines == "\r\n" else "\n"
        self._yaml = YAML()
        self._yaml.Resolver, self._yaml.preserve_quotes, self._yaml.width = _AsTyped, True, 10**9
        self._yaml.indent(mapping=2, sequence=4, offset=2)
        try:
            self._root = self._yaml.load(self._typed)
        except YAMLError as error:
            raise InputError(f"{path} can only be edited by hand: {' '.join(str(error).split())}") from None
        if "<<" in self._root:
            raise InputError(f"{path} is made by a YAML merge. Edit it by hand.")
        if "#" in self._typed:  # ruamel.yaml drops a comment inside braces, so it gets a line of its own
            kept = self._text()
            self._typed = re.sub(
                r" (#.*)", lambda found: found[0] if found[1] in kept else f"\n{found[1]}", self._typed
            )

    def put(self, key: str, value: Any) -> None:
        """Set a top-level key. None takes it out."""
        if value is None:
            self._root.pop(key, None)
        else:
            self._root[key] = self._parsed([value])[0]

    def add(self, section: str, entry: dict[str, Any] | list[Any]) -> None:
        """`entry` is a mapping of one key, or a list of one item."""
        new, entries = self._parsed(entry), self._root.get(section)
        if not entries or isinstance(entries, str):
            new.fa.set_block_style()
            self._root[section] = new
        elif isinstance(entry, list):
            entries.extend(new)
        else:
            entries.update(new)

    def remove(self, section: str, key: str | int) -> None:
        del self._section(section, key)[key]
        self._root[section] = self._root[section] or ""

    def rename(self, section: str, old: str, new: str) -> None:
        entries, (key,) = self._section(section, old), self._parsed([new])
        if old in entries.ca.items:
            entries.ca.items[key] = entries.ca.items.pop(old)
        entries.insert(list(entries).index(old), key, entries.pop(old))

    @contextmanager
    def saving(self, path: Path) -> Iterator[dict[str, Any]]:
        """Yield the content as it now reads. It replaces `path` only if the block finishes."""
        with atomic(path) as scratch:
            scratch.write_text(self._text(), "utf-8", newline=self._newline)
            yield read_yaml(scratch)
            if path.exists():
                shutil.copymode(path, scratch)

    def _section(self, name: str, key: str | int) -> Any:
        if isinstance(key, str) and key not in self._root[name]:
            raise InputError(f"'{key}' comes from a YAML merge in {self._path}. Edit it by hand.")
        return self._root[name]

    def _parsed(self, entry: dict[str, Any] | list[Any]) -> Any:
        return self._yaml.load(f"[{one_line(entry)}]" if isinstance(entry, list) else f"{{{one_line(entry)}}}")

    def _text(self) -> str:
        """ruamel.yaml drops the comment lines next to an entry along with it, so those are put back."""
        self._yaml.dump(self._root, dumped := io.StringIO())
        old, new = (text.splitlines() for text in (self._typed, dumped.getvalue()))
        lines = []
        for _, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
            comments = (line for line in old[old_start:old_end] if line.lstrip().startswith("#"))
            lines += new[start:end] + [line for line in comments if line not in new[start:end]]
        return "\n".join(lines) + "\n"


def one_line(entry: dict[str, Any] | list[Any]) -> str:
    """The one entry of a collection, on one line."""
    return yaml.safe_dump(entry, default_flow_style=True, sort_keys=False, allow_unicode=True, width=1e9).strip()[1:-1]
