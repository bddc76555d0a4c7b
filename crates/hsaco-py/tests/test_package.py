import doctest
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import hsaco

MANUAL = Path(__file__).parents[3] / "docs/python.md"


def test_the_manual_shows_real_output():
    # A fence would count as a part of the output before it.
    text = MANUAL.read_text(encoding="utf-8").replace("```", "")
    outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, "manual", str(MANUAL), 0))
    assert outcome.failed == 0 < outcome.attempted


def test_a_type_checker_sees_the_types():
    Path("user.py").write_text("import hsaco\nname: str = hsaco.open('a').objects[0].kernels[0].vgprs\n")
    mypy = pytest.importorskip("mypy.api")
    printed, _, _ = mypy.run(["--strict", "user.py"])
    assert 'expression has type "int", variable has type "str"' in printed
    assert "Found 1 error" in printed


def test_help_finds_a_docstring_for_every_name():
    for name in hsaco.__all__:
        item = getattr(hsaco, name)
        assert item.__doc__ and not item.__doc__.startswith(f"{name}("), name
        members = {member: value for member, value in vars(item).items() if not member.startswith("_")}
        assert [
            member for member, value in members.items() if not value.__doc__ and f"{member}:" not in item.__doc__
        ] == []


def test_the_module_runs_as_the_command():
    printed = subprocess.check_output([sys.executable, "-m", "hsaco", "--version"], text=True)
    assert printed == f"hsaco {hsaco.__version__}\n"


def test_the_command_is_native(program):
    assert Path(program).read_bytes()[:2] != b"#!"


def test_the_command_keeps_its_exit_codes(command):
    command("check", "lib.so", "--gpu", "gfx942")
    command("check", "lib.so", "--gpu", "gfx908", code=1)
    command("ls", "absent", code=2)
    command("no-such-command", code=2)


@pytest.mark.skipif(os.name != "posix", reason="links need privileges")
def test_links_lead_to_the_command(command, program):
    command("install-links", "bin")
    assert os.path.samefile("bin/llvm-mc", program)
    words = ["bin/llvm-mc", "-triple=amdgcn", "-mcpu=gfx942", "-show-encoding"]
    assert "[0x00,0x00,0x81,0xbf]" in subprocess.check_output(words, input="s_endpgm", text=True)


@pytest.mark.skipif(os.name != "posix", reason="it needs a named pipe")
def test_an_interrupt_ends_the_command_at_once(program):
    os.mkfifo("pipe")
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    # Opening the pipe waits until the command is reading it.
    with subprocess.Popen([program, "ls", "pipe"], preexec_fn=default) as child, open("pipe", "wb"):
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == -signal.SIGINT
