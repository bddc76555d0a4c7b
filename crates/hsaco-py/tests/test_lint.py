import dataclasses
import json
import pickle
from collections.abc import Callable
from pathlib import Path

import pytest

import hsaco


def test_lint_gives_what_the_command_prints(scale: str, command: Callable[..., str]) -> None:
    Path("bad.s").write_text(scale.replace("s_waitcnt vmcnt(0)", ""))
    answer = hsaco.lint("bad.s")
    (finding,) = answer.findings
    (printed,) = json.loads(command("lint", "--json", "bad.s", code=1))["findings"]
    assert dataclasses.asdict(finding) == {**printed, "members": (), "_text": str(finding)}
    assert command("lint", "bad.s", code=1).startswith(str(finding))
    assert not answer
    assert pickle.loads(pickle.dumps(answer)) == answer
    assert hsaco.lint("bad.s", allow=finding.rule)


def test_lint_gives_no_answer_where_there_is_none(library: bytes) -> None:
    assert hsaco.lint(library, "MI300X").checked == len(hsaco.open(library).objects[0].kernels)
    old = hsaco.lint(b"s_endpgm", "gfx700")
    assert not old
    assert "no rules" in old.unchecked[0].reason
    with pytest.raises(hsaco.ReadError, match="s_endpgn"):
        hsaco.lint(b"s_endpgn", "gfx942")
    with pytest.raises(hsaco.ReadError, match="no AMD GPU code"):
        hsaco.lint(library, "gfx803")
    with pytest.raises(ValueError, match="no rule"):
        hsaco.lint(library, deny="everything")
