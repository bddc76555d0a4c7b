"""Each command's JSON against the Python call's result. A field that a command gains fails here until Python has it."""

import json
import re
import zipfile
from pathlib import Path

import pytest

import hsaco

# Python says these by an argument, an exception or a warning.
NOT_IN_RESULTS = {"output", "damage", "unread"}


def assert_same(printed, value, path="the result", without=()):
    if isinstance(printed, dict):
        for key in printed.keys() - NOT_IN_RESULTS - set(without):
            member = value[key] if isinstance(value, dict) else getattr(value, "class_" if key == "class" else key)
            assert_same(printed[key], member, f"{path}.{key}")
    elif isinstance(printed, list):
        assert len(printed) == len(value), path
        for index, (item, member) in enumerate(zip(printed, value)):
            assert_same(item, member, f"{path}[{index}]", without)
    else:
        assert (printed, type(printed)) == (value, type(value)), path


@pytest.fixture
def printed(command):
    return lambda line, code=0: json.loads(command(*line.split(), "--json", code=code))


def test_every_command_with_json_is_compared(command):
    names = re.findall(r"^  (\w\S*)  ", command("--help"), re.MULTILINE)
    native = names[: names.index("install-links")]
    with_json = {name for name in native if f"test_{name}" not in globals() and "--json" in command(name, "--help")}
    assert "ls" in native and with_json == set()


def test_ls(printed):
    file = hsaco.open("lib.so")
    assert_same(printed("ls lib.so"), file)
    narrowed = hsaco.open("lib.so", "MI300X", kernel="saxpy")
    assert_same(printed("ls lib.so --gpu MI300X --kernel saxpy"), narrowed)
    assert (len(file.objects), len(narrowed.objects), hsaco.open("lib.so", kernel="absent").objects) == (4, 1, ())


def test_extract(printed):
    written, objects = printed("extract lib.so -o out")["objects"], hsaco.open("lib.so").objects
    assert_same(written, objects)
    assert [Path(each["output"]).read_bytes() for each in written] == [each.data for each in objects]


def test_kernels(printed):
    assert_same(printed("kernels lib.so")["kernels"], hsaco.kernels("lib.so"))
    chosen = hsaco.kernels("lib.so", "gfx942", ignore="saxpy", lds=30000, workgroup=128, loops=True)
    assert_same(
        printed("kernels lib.so --gpu gfx942 --ignore saxpy --lds 30000 --workgroup 128 --loops")["kernels"], chosen
    )
    assert [(each.dynamic_lds_bytes, each.loop_spills) for each in chosen] == [(30000, 0)]


def test_check(printed):
    answer = hsaco.check("lib.so", "gfx942,gfx908,gfx1102", rocm="6.4")
    assert_same(printed("check lib.so --gpu gfx942,gfx908,gfx1102 --rocm 6.4", code=1), answer)
    assert answer.overrides and answer.verdicts[1].gaps


def test_diff(printed):
    answer = hsaco.diff("lib.so", "lib.so", across=("gfx1100", "gfx942"), instructions=True, loops=True)
    # `failed` is the gate's, which `Change.worse` stands for.
    assert_same(printed("diff lib.so --old-gpu gfx1100 --new-gpu gfx942 -i --loops"), answer, without=["failed"])
    assert (
        len(answer.changes) == 2
        and len(hsaco.diff("lib.so", "lib.so", across=("gfx1100", "gfx942"), kernel="saxpy").changes) == 1
    )


def test_lint(printed, scale):
    Path("hasty.s").write_text(scale.replace("s_waitcnt vmcnt(0)", ""))
    answer = hsaco.lint("hasty.s", pedantic=True)
    assert_same(printed("lint hasty.s --pedantic", code=1), answer)
    assert answer.findings


def test_explain(printed):
    explained = hsaco.explain("examples/tile.co")
    for report, explanation in zip(printed("explain examples/tile.co")["kernels"], explained):
        for instruction in report["instructions"]:
            index = instruction.pop("source_index")
            instruction["source"] = [] if index is None else report["sources"][index]
        own = {key: report.pop(key) for key in list(report) if hasattr(explanation, key)}
        assert_same(own, explanation)
        assert_same(report, explanation.kernel, without=["sources"])
    assert explained[0].loops and explained[0].spills and explained[0].peaks


def test_the_graph_and_the_page(command):
    kernel = hsaco.open("examples/tile.co").objects[0].kernels[0]
    assert kernel.graph() == command("explain", "examples/tile.co", "--dot")
    command("explain", "examples/tile.co", "-o", "page.html")
    assert kernel.page().encode() == Path("page.html").read_bytes()


def test_prune(printed):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("lib.so")
    for file in ("lib.so", "a.zip"):
        pruned = hsaco.prune(file, "gfx942", "ours")
        assert_same(printed(f"prune {file} --keep gfx942 -o theirs"), pruned, without=["file"])
        assert Path("ours").read_bytes() == Path("theirs").read_bytes() and len(pruned.targets) == 4


def test_replace(printed, command):
    source = hsaco.open("lib.so", "gfx942").objects[0].source()
    assert source == command("disasm", "lib.so", "--gpu", "gfx942", "--source")
    edited = hsaco.link(hsaco.assemble(source.replace("\ts_endpgm", "\ts_nop 7\n\ts_endpgm", 1)))
    Path("new.co").write_bytes(edited)
    assert_same(printed("replace lib.so new.co -o theirs"), hsaco.replace("lib.so", edited, "ours"), without=["file"])
    hsaco.replace("lib.so", "new.co", in_place=True)
    assert Path("ours").read_bytes() == Path("theirs").read_bytes() == Path("lib.so").read_bytes()
    assert hsaco.open("lib.so", "gfx942").objects[0].data == edited


def test_report(command):
    command("report", "lib.so", "--gpu", "gfx942", "-o", "page.html")
    assert hsaco.report("lib.so", "gfx942").encode() == Path("page.html").read_bytes()
