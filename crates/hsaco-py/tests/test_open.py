import dataclasses
import hashlib
import json
import os
import pickle
import struct
import sys
import zipfile
import zlib
from pathlib import Path

import pytest

import hsaco

TARGETS = ("gfx1100", "gfx1201", "gfx90a:xnack-", "gfx942")


def bundle(entries):
    table_size = 32 + sum(24 + len(name) for name in entries)
    table, data = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries)), b""
    for name, contents in entries.items():
        table += struct.pack("<3Q", table_size + len(data), len(contents), len(name)) + name.encode()
        data += contents
    return table + data


def bundle_of(*objects):
    return bundle({f"hipv4-amdgcn-amd-amdhsa--{each.target}": each.data for each in objects})


def compressed(plain):
    packed = zlib.compress(plain)
    return b"CCOB" + struct.pack("<HHII8s", 2, 0, 24 + len(packed), len(plain), hashlib.md5(plain).digest()) + packed


def test_objects_are_those_that_ls_lists(command, library):
    listed = json.loads(command("ls", "--json", "lib.so"))["objects"]
    file = hsaco.open("lib.so")
    assert file.targets == TARGETS
    for found, row in zip(file.objects, listed):
        assert [found.target, found.size, found.offset, found.file] == [
            row[k] for k in ("target", "size", "offset", "file")
        ]
        assert found.data == library[found.offset :][: found.size]


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_bytes_give_what_a_path_gives(kind, library):
    file = hsaco.open(kind(library))
    assert file.name == "<bytes>"
    assert [each.data for each in file.objects] == [each.data for each in hsaco.open(Path("lib.so")).objects]


def test_members_with_one_name_keep_their_own_code(library):
    first, second, *_ = hsaco.open(library).objects
    with zipfile.ZipFile("a.whl", "w", zipfile.ZIP_DEFLATED) as wheel, pytest.warns(UserWarning, match="Duplicate"):
        wheel.writestr("pkg/k.co", compressed(bundle_of(first, second)))
        wheel.writestr("pkg/k.co", compressed(bundle_of(second, first)))
    objects = hsaco.open("a.whl").objects
    assert [each.data for each in objects] == [first.data, second.data, second.data, first.data]
    assert (objects[0].members, objects[0].offset) == (("pkg/k.co",), None)


@pytest.mark.skipif(sys.platform != "linux", reason="it counts descriptors in /proc")
def test_a_folder_keeps_no_file_open_and_notices_a_change(library):
    first, second, *_ = hsaco.open(library).objects
    os.mkdir("many")
    for number in range(50):
        Path(f"many/{number:02}.co").write_bytes(first.data)
    before = len(os.listdir("/proc/self/fd"))
    objects = hsaco.open("many").objects
    assert (len(objects), len(os.listdir("/proc/self/fd"))) == (50, before)
    assert objects[7].data == first.data
    Path("many/08.co").write_bytes(second.data)
    with pytest.raises(hsaco.ReadError, match=r"many/08\.co.*has changed"):
        _ = objects[8].data


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse these names")
@pytest.mark.parametrize("name", ["-", "grün 1.so", os.fsdecode(b"\xff.so")])
def test_odd_names_are_files_too(name):
    os.rename("lib.so", name)
    objects = hsaco.open(name).objects
    assert os.path.samefile(objects[0].file, name)
    os.remove(name)
    assert objects[0].kernels


def test_kernels_have_the_figures_of_the_command(command):
    rows = json.loads(command("kernels", "--json", "lib.so"))["kernels"]
    kernels = {(each.target, kernel.name): kernel for each in hsaco.open("lib.so").objects for kernel in each.kernels}
    assert len(kernels) == len(rows) > 4
    for row in rows:
        kernel = kernels[row["target"], row["name"]]
        assert json.loads(json.dumps(dataclasses.asdict(kernel))).items() <= row.items()
        assert kernel.demangled == row["demangled"]
        assert dataclasses.astuple(pickle.loads(pickle.dumps(kernel.resources))) == dataclasses.astuple(kernel)


def test_instructions_cover_each_kernel(library):
    for each in hsaco.open(library).objects:
        for kernel in each.kernels:
            instructions = kernel.instructions()
            code = b"".join(instruction.data for instruction in instructions)
            assert len(code) == kernel.code_bytes
            assert code in each.data
            branches = {instruction.branch_target for instruction in instructions} - {None}
            assert branches <= {instruction.address for instruction in instructions}


def test_an_instruction_is_a_value(scale):
    first, *_, last = hsaco.open(hsaco.assemble(scale)).objects[0].kernels[0].instructions()
    assert first == hsaco.Instruction(0, bytes.fromhex("000006c000000000"), "s_load_dwordx2 s[0:1], s[0:1], 0x0", None)
    assert (first.mnemonic, first.operands, last.operands) == ("s_load_dwordx2", "s[0:1], s[0:1], 0x0", "")
    assert (str(last), repr(last)) == ("s_endpgm", "<Instruction 0x34: s_endpgm>")


def test_listings_are_those_of_the_command(command):
    code = hsaco.open("lib.so").objects[3]
    kernel = code.kernels[0]

    def listed(*flags):
        return command("disasm", "lib.so", "--gpu", "gfx942", *flags).split("\n", 1)[1]

    assert code.disassemble() == listed()
    assert kernel.disassemble(encoding=True) == listed("--encoding", "--kernel", kernel.name)


def test_metadata_joins_the_kernels_of_all_notes(scale):
    objects = [hsaco.assemble(scale), hsaco.assemble(scale.replace("scale", "other"))]
    metadata = hsaco.open(hsaco.link(objects)).objects[0].metadata
    assert metadata["amdhsa.version"] == [1, 2]
    assert [kernel[".name"] for kernel in metadata["amdhsa.kernels"]] == ["scale", "other"]
    assert metadata["amdhsa.kernels"][0][".args"][0][".value_kind"] == "global_buffer"
    assert hsaco.open(hsaco.assemble("s_nop 0", "gfx942")).objects[0].metadata == {}


def test_a_file_without_code_is_empty_and_a_missing_one_is_an_os_error():
    assert hsaco.open(b"").objects == hsaco.open("examples/scale.s").objects == ()
    with pytest.raises(FileNotFoundError):
        hsaco.open("absent.so")
    with pytest.raises(TypeError):
        hsaco.open(0)


def test_damage_warns_and_the_rest_is_read(library):
    objects = hsaco.open(library).objects
    Path("cut.co").write_bytes(bundle_of(*objects)[:-100])
    with pytest.warns(hsaco.HsacoWarning, match=r"cut\.co: offset 0x0: .*gfx942.* cut short") as caught:
        file = hsaco.open("cut.co")
    assert caught[0].filename == __file__
    assert (file.targets, file.damage[0].file, file.damage[0].offset) == (TARGETS[:3], "cut.co", 0)
    with pytest.raises(hsaco.ReadError, match="cut short") as raised:
        hsaco.open(bundle_of(objects[0])[:-100])
    assert pickle.loads(pickle.dumps(raised.value)).file == "<bytes>"


def test_a_damaged_object_names_its_place_when_it_is_read(library):
    Path("bad.so").write_bytes(library.replace(b"\xaeamdhsa.kernels", b"\xc1amdhsa.kernels"))
    code = hsaco.open("bad.so").objects[0]
    for part in ("kernels", "metadata"):
        with pytest.raises(hsaco.ReadError, match="the code object for gfx1100") as raised:
            getattr(code, part)
        assert (raised.value.file, raised.value.offset) == ("bad.so", code.offset)


def test_closing_ends_all_reading():
    with hsaco.open("lib.so") as file:
        kernel = file.objects[0].kernels[0]
    assert kernel.vgprs > 0
    with pytest.raises(ValueError, match="closed"):
        kernel.instructions()


def test_a_file_that_is_cut_while_it_is_open_is_an_error(tmp_path):
    source = '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n.fill 99999, 4, 0xbf800000\n'
    path = tmp_path / "big.co"
    path.write_bytes(hsaco.assemble(source))
    [code] = hsaco.open(path).objects
    path.write_bytes(b"")
    with pytest.raises(hsaco.ReadError, match="cut short"):
        code.disassemble()
