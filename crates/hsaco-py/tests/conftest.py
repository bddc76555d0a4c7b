import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, which holds the examples."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copy(ROOT / "examples/libsaxpy.so", tmp_path / "lib.so")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def library():
    return (ROOT / "examples/libsaxpy.so").read_bytes()


@pytest.fixture
def scale():
    return (ROOT / "examples/scale.s").read_text()


@pytest.fixture
def program():
    return shutil.which("hsaco", path=sysconfig.get_path("scripts"))


@pytest.fixture
def command(program):
    """Runs the wheel's command, and returns what it prints."""

    def run(*words, code=0):
        ran = subprocess.run([program, *words], capture_output=True, text=True, check=False)
        assert ran.returncode == code, ran.stderr
        return ran.stdout

    return run
