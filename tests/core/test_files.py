import csv
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from courier.core import files
from courier.core.errors import InputError


def read(folder, content):
    (path := folder / "file.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return files.read_yaml(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("- 1", "must hold 'key: value' lines"),
        ("a: 1\nb: [2\n", "line 3 is not valid YAML"),
        ("a:\n\tb: 1", "line 2 .* spaces, not tabs"),
        ("```yaml\na: 1\n```\n", "line 1 .* backticks"),
        ("a:\xa01\nb: 2\n".encode(), "no-break spaces"),
        ("a: 1\na: 2\n", "line 2 .* 'a' is given twice"),
        (b"a: caf\xe9 noir", "Save it as UTF-8"),
        ("a: !!bool maybe", "cannot be read as YAML"),
        ("a: " + "9" * 5000, "cannot be read as YAML"),
        ("a: !!python/name:os.getcwd", "is not valid YAML"),
        ("a: " + "[" * 30 + "]" * 30, "limit of 20 levels"),
        ("a0: &a0 [0]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30)), "3,000,000 values"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_yaml_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=f"file.yaml.*{message}"):
        read(tmp_path, content)


def test_a_missing_or_oversized_file_is_named(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        files.read_yaml(path := tmp_path / "big.yaml")
    with path.open("wb") as file:
        file.truncate(30_000_001)
    with pytest.raises(InputError, match="limit of 30 MB"):
        files.read_yaml(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_from_windows_are_read(tmp_path, encoding):
    assert read(tmp_path, "a: Café\r\nb: -1.5\r\n".encode(encoding)) == {"a": "Café", "b": -1.5}


def test_values_and_keys_mean_what_was_typed(tmp_path):
    content = read(tmp_path, "1.10: 010\nNo: 1:30\nday: 2025-13-45\nsome: &s {a: true, b: }\nmore: {<<: *s, a: 2}")
    assert list(content.items())[:3] == [("1.10", "010"), ("No", "1:30"), ("day", "2025-13-45")]
    assert (content["some"], content["more"]) == ({"a": True, "b": None}, {"a": 2, "b": None})


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"a1.:-,[]{}?\n\t\0'=", ": ", "&a ", "*a", "<<", "!!int ", "!!map ", "!!set "])))
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    with suppress(InputError):
        assert isinstance(read(tmp_path_factory.getbasetemp(), "a: " + "".join(pieces)), dict)


@pytest.mark.parametrize("name", ["campsu", "", "~no-such-user/x.yaml", "x" * 5000, "a\0b", "a.**"], ids=range(6))
def test_an_unknown_name_is_refused_with_a_suggestion_if_one_is_near(name):
    with pytest.raises(InputError, match="There is no world" + ".* Did you mean 'campus'" * (name == "campsu")):
        files.shipped_or_path(name, "worlds", "world")


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    files.write_text(path := tmp_path / "result.txt", "old")
    with pytest.raises(KeyboardInterrupt), files.atomic(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"result.txt": "old"}


@pytest.mark.parametrize("target", ["folder", "file/below"])
def test_an_unwritable_target_is_named(tmp_path, target):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=f"Cannot write .*{target}"):
        files.write_text(tmp_path / target, "text")


def test_tables_keep_numbers_and_disarm_formulas(tmp_path):
    files.write_csv(path := tmp_path / "table.csv", ("name", "x"), [("=1+1", -2.5), ("Hall, East", 0)])
    assert list(csv.reader(path.read_text().splitlines())) == [["name", "x"], ["'=1+1", "-2.5"], ["Hall, East", "0"]]
