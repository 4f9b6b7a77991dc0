"""Our two changes to numba's insides. These fail if a new numba no longer takes them."""

import importlib.util
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

KERNEL = "from courier.core.kernels import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"
NAME_IN_A_FORK_AND_ITS_PARENT = """
import os, numba, courier.core.kernels
courier.core.kernels.load_numba()
child = os.fork()
twice = numba.njit("int64(int64)")(lambda x: 2 * x)
os.write(1, f"{twice.overloads[twice.signatures[0]].fndesc.mangled_name}\\n".encode())
os.waitpid(child, 0) if child else os._exit(0)
"""
DAMAGE = {
    "empty": lambda whole: b"",
    "halved": lambda whole: whole[: len(whole) // 2],
    "partly zeroed": lambda whole: whole[: len(whole) // 3].ljust(len(whole) // 2, b"\0") + whole[len(whole) // 2 :],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
def test_a_damaged_kernel_is_compiled_again_and_then_cached(tmp_path, monkeypatch, suffix, damage):
    def fresh_kernel():
        spec = importlib.util.spec_from_file_location("mine", source)
        monkeypatch.setitem(sys.modules, "mine", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        assert module.twice(21) == 42
        return module.twice

    (source := tmp_path / "mine.py").write_text(KERNEL)
    (path,) = Path(fresh_kernel().stats.cache_path).glob(f"*{suffix}")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert [fresh_kernel().stats.cache_hits.total() for _ in range(2)] == [0, 1]


def test_no_two_processes_give_their_machine_code_one_name():
    command = sys.executable, "-c", NAME_IN_A_FORK_AND_ITS_PARENT
    names = [name for _ in range(2) for name in subprocess.check_output(command).split()]
    assert len(set(names)) == len(names) == 4


@pytest.mark.parametrize("package", ["numba", "ortools"])
def test_a_dependency_whose_insides_or_old_interface_we_use_has_an_upper_bound(package):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    (requirement,) = (each for each in project["dependencies"] if each.startswith(package))
    assert "<" in requirement
