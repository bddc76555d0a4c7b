"""Builds the wheel with maturin, and with the native executable as its `hsaco` command.

maturin packs either a module or a program. This has cargo build the program, and hands that to maturin as data.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Optional

import maturin

Settings = Optional[Mapping[str, Any]]

# As `data` in pyproject.toml.
DATA = Path("crates/hsaco-py/made-by-pip-wheel")

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"

get_requires_for_build_editable = maturin.get_requires_for_build_editable
get_requires_for_build_sdist = maturin.get_requires_for_build_sdist
get_requires_for_build_wheel = maturin.get_requires_for_build_wheel


def build_program(settings: Settings) -> str:
    """Build it with the profile and the target that maturin is given, and return its path."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    parser.add_argument("--target-dir")
    chosen, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(settings))
    words = ["cargo", "build", "--locked", "--bin=hsaco", "--message-format=json-render-diagnostics"]
    # With the module's features, the libraries are built once for both.
    words += ["--package=hsaco-cli", "--package=hsaco-py", "--features=hsaco-py/python"]
    words += [f"--{name.replace('_', '-')}={value}" for name, value in vars(chosen).items() if value]
    if shutil.which("cargo") is None:
        raise SystemExit("error: building hsaco takes Rust 1.88 or later, and cargo is not on PATH")
    messages = [json.loads(line) for line in subprocess.check_output(words).splitlines()]
    return next(str(message["executable"]) for message in messages if message.get("executable"))


@contextmanager
def scripts(*programs: str) -> Iterator[None]:
    """Lay out the data folder for one step. It must not stay, or a later wheel could get a stale program."""
    shutil.rmtree(DATA, ignore_errors=True)
    (DATA / "scripts").mkdir(parents=True)
    try:
        for program in programs:
            shutil.copy(program, DATA / "scripts")
        yield
    finally:
        shutil.rmtree(DATA)


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    with scripts(build_program(config_settings)):
        return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with scripts(build_program(config_settings)):
        return maturin.build_editable(wheel_directory, config_settings, metadata_directory)


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    with scripts():
        return maturin.build_sdist(sdist_directory, config_settings)


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Settings = None) -> str:
    with scripts():
        return maturin.prepare_metadata_for_build_wheel(metadata_directory, config_settings)


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
