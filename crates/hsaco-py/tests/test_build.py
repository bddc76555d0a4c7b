import pickle
from pathlib import Path

import pytest

import hsaco


def test_the_result_is_that_of_the_command(command, scale):
    command("asm", "examples/scale.s", "--defsym", "FACTOR=3", "-o", "scale.co")
    for source in (scale, scale.encode(), "\ufeff" + scale.replace("\n", "\r\n"), Path("examples/scale.s")):
        assert hsaco.link(hsaco.assemble(source, defines={"FACTOR": 3})) == Path("scale.co").read_bytes()


def test_options_reach_the_assembler():
    code = hsaco.assemble("v_cmp_eq_u32 vcc, v0, v1", "RX 7900 XTX", wave64=True, code_object_version=5)
    assert (hsaco.open(code).targets, code[8]) == (("gfx1100",), 3)
    with pytest.raises(hsaco.AssemblyError):
        hsaco.assemble("v_cmp_eq_u32 vcc, v0, v1", "RX 7900 XTX")
    assert bytes.fromhex("01020304050607f8") in hsaco.assemble(".quad M", "gfx942", defines={"M": 0xF807060504030201})


def test_an_error_has_its_file_and_line():
    with pytest.raises(hsaco.AssemblyError) as raised:
        hsaco.assemble("s_nop 0\n  s_endpgn\nv_mov_b32 v0\n", "gfx942", name="k.s")
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (error.file, error.line, error.column) == ("k.s", 2, 3)
        assert [diagnostic.line for diagnostic in error.diagnostics] == [2, 3]
        assert str(error).startswith("k.s:2:3: error: ")


def test_a_warning_is_a_python_warning():
    with pytest.warns(hsaco.HsacoWarning, match="<source>:1:1: warning: look"):
        hsaco.assemble('.warning "look"', "gfx942")


def test_files_are_included_only_on_request():
    Path("examples/bad.inc").write_text("\nnonsense\n")
    with pytest.raises(hsaco.AssemblyError) as raised:
        hsaco.assemble('.include "examples/bad.inc"', "gfx942")
    assert raised.value.file == "<source>"
    with pytest.raises(hsaco.AssemblyError) as raised:
        hsaco.assemble('.include "bad.inc"', "gfx942", include_dirs=["examples"])
    assert (Path(raised.value.file), raised.value.line) == (Path("examples/bad.inc"), 2)


def test_a_misspelt_gpu_gets_a_suggestion():
    with pytest.raises(hsaco.UnknownGpuError, match="did you mean gfx942"):
        hsaco.assemble("", "gfx9422")


def test_link_errors_name_their_inputs():
    Path("user.o").write_bytes(hsaco.assemble(".data\n.quad missing", "gfx942"))
    with pytest.raises(hsaco.LinkError, match=r"(?s)missing.*user\.o"):
        hsaco.link(["user.o"])
    assert hsaco.open(hsaco.link("user.o", allow_undefined=True)).targets == ("gfx942",)
    with pytest.raises(hsaco.LinkError, match="<object 1>"):
        hsaco.link([Path("user.o"), b"\x00\x01\x02"])
    with pytest.raises(hsaco.LinkError):
        hsaco.link([])


def test_unused_sections_can_be_left_out():
    unused = hsaco.assemble('.section .rodata.unused,"a"\n.ascii "not needed"', "gfx942")
    assert b"not needed" in hsaco.link(unused)
    assert b"not needed" not in hsaco.link(unused, gc_sections=True)
