"""Changing a few entries of a YAML file that somebody typed, and leaving every other character as it is."""

import codecs
import shutil
from pathlib import Path
from typing import Any, cast

import yaml

from courier.errors import InputError
from courier.files import atomic, read_yaml


class YamlText:
    """A section is a mapping or a list under a top-level key. Nothing reaches the disk until `save`."""

    def __init__(self, path: Path) -> None:
        self.content = read_yaml(path)  # as the text should now read
        raw = path.read_bytes()
        marks = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
        self._encoding = next((name for mark, name in marks.items() if raw.startswith(mark)), "utf-8")
        text = raw.decode(self._encoding)
        self._newline = next((end for end in ("\r\n", "\r") if end in text), "\n")
        self._text = text.replace(self._newline, "\n").removesuffix("\n") + "\n"

    def put(self, key: str, value: Any) -> None:
        """Set a top-level key. None takes it out."""
        root = self._root()
        if key in self.content:
            index = _index(root, key)
            name, old = root.value[index]
            if value is None:
                self._cut(root, index)
            else:
                self._replace(name.start_mark.index, _end(old), one_line({key: value}))
        elif value is not None:
            self._append(root, one_line({key: value}))
        self.content = {name: kept for name, kept in (self.content | {key: value}).items() if kept is not None}

    def add(self, section: str, entry: dict[str, Any] | list[Any]) -> None:
        """`entry` is a mapping of one key, or a list of one item."""
        root, entries = self._root(), self.content.get(section)
        if entries:
            self._append(root.value[_index(root, section)][1], one_line(entry))
        elif root.flow_style:
            self.put(section, entry)
        else:
            line = f"{' ' * root.start_mark.column}  {'- ' * isinstance(entry, list)}{one_line(entry)}"
            if section in self.content:
                name, empty = root.value[_index(root, section)]
                self._insert_line(_end(empty), line)
                self._replace(name.end_mark.index, _end(empty), ":")
            else:
                self._append(root, f"{section}:\n{line}")
        self.content[section] = [*(entries or ()), *entry] if isinstance(entry, list) else (entries or {}) | entry

    def remove(self, section: str, key: str | int) -> None:
        node = self._section(section)
        self._cut(node, key if isinstance(key, int) else _index(node, key))
        del self.content[section][key]

    def rename(self, section: str, old: str, new: str) -> None:
        node = self._section(section)
        name = node.value[_index(node, old)][0]
        self._replace(name.start_mark.index, name.end_mark.index, one_line([new]))
        self.content[section] = {new if key == old else key: value for key, value in self.content[section].items()}

    def save(self, path: Path) -> None:
        """Write it, but only if it reads back as it should. Anchors and aliases can defeat an edit."""
        with atomic(path) as scratch:
            scratch.write_text(self._text, self._encoding, newline=self._newline)
            try:
                faithful = _filled(read_yaml(scratch)) == _filled(self.content)
            except InputError:
                faithful = False
            if not faithful:
                raise InputError(f"{path} is written in a way that this edit would break. Edit it by hand.")
            if path.exists():
                shutil.copymode(path, scratch)

    def _root(self) -> yaml.MappingNode:
        try:
            return cast(yaml.MappingNode, yaml.compose(self._text, yaml.CSafeLoader))
        except yaml.YAMLError:
            raise InputError("The file is written in a way that this edit would break. Edit it by hand.") from None

    def _section(self, name: str) -> yaml.CollectionNode:
        root = self._root()
        return root.value[_index(root, name)][1]

    def _append(self, node: yaml.CollectionNode, entry: str) -> None:
        end = _span(node.value[-1])[1]
        if node.flow_style:
            self._replace(end, end, f", {entry}")
        else:
            line = self._text[self._line_start(self._start(node, -1)) :]
            indent = " " * (len(line) - len(line.lstrip(" ")))
            self._insert_line(end, f"{indent}{'- ' * isinstance(node, yaml.SequenceNode)}{entry}")

    def _cut(self, node: yaml.CollectionNode, index: int) -> None:
        start, end = self._start(node, index), _span(node.value[index])[1]
        if not node.flow_style:
            self._replace(self._line_start(start), self._text.index("\n", end - 1) + 1, "")
            return
        rest = self._text[end:].lstrip()
        self._replace(start, len(self._text) - len(rest[1:].lstrip(" ")) if rest.startswith(",") else end, "")

    def _start(self, node: yaml.CollectionNode, index: int) -> int:
        """Where an entry begins, with its dash if it has one."""
        start = _span(node.value[index])[0]
        return (
            self._text.rindex("-", 0, start) if isinstance(node, yaml.SequenceNode) and not node.flow_style else start
        )

    def _line_start(self, position: int) -> int:
        return self._text.rfind("\n", 0, position) + 1

    def _insert_line(self, after: int, line: str) -> None:
        end = self._text.index("\n", after - 1) + 1
        self._replace(end, end, f"{line}\n")

    def _replace(self, start: int, end: int, text: str) -> None:
        self._text = self._text[:start] + text + self._text[end:]


def _index(mapping: yaml.Node, key: str) -> int:
    for index, (name, _) in enumerate(mapping.value):
        if name.value == key:
            return index
    raise InputError(f"'{key}' comes from a YAML merge. Edit it by hand.")


def _span(entry: yaml.Node | tuple[yaml.Node, yaml.Node]) -> tuple[int, int]:
    first, last = entry if isinstance(entry, tuple) else (entry, entry)
    return first.start_mark.index, _end(last)


def _end(node: yaml.Node) -> int:
    """An indented collection's own end mark lies past any comments that follow it."""
    indented = isinstance(node, yaml.CollectionNode) and not node.flow_style
    return _span(node.value[-1])[1] if indented else node.end_mark.index


def one_line(entry: dict[str, Any] | list[Any]) -> str:
    """The one entry of a collection, on one line."""
    return yaml.safe_dump(entry, default_flow_style=True, sort_keys=False, allow_unicode=True, width=1e9).strip()[1:-1]


def _filled(content: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in content.items() if value}
