import json
import pickle
from pathlib import Path

import pytest

import hsaco


@pytest.fixture
def kernel(scale):
    return hsaco.open(hsaco.link(hsaco.assemble(scale))).objects[0].kernels[0]


def test_arguments_and_descriptor_are_those_of_the_source(kernel):
    assert kernel.arguments == (hsaco.Argument(0, 8, "global_buffer", None, None, False),)
    wanted = {"kernarg_size": 8, "user_sgpr_kernarg_segment_ptr": 1, "accum_offset": 4, "user_sgpr_dispatch_ptr": 0}
    assert wanted.items() <= kernel.descriptor.items()


def test_operands_are_values(kernel):
    load, add = pickle.loads(pickle.dumps(kernel.instructions()))[:2]
    assert load.operand_values[:2] == (
        hsaco.Operand("sgpr", "s[0:1]", 0, 2, is_read=False, is_written=True),
        hsaco.Operand("sgpr", "s[0:1]", 0, 2, is_read=True, is_written=False),
    )
    assert [(it.kind, it.value) for it in add.operand_values] == [("vgpr", 0), ("sgpr", 2), ("inline", 8), ("vgpr", 0)]


def test_tables_hold_plain_columns_of_one_length(kernel, scale):
    renamed = hsaco.link(hsaco.assemble(scale.replace("scale", "other"), defines={"FACTOR": 5}))
    changes = hsaco.table(hsaco.diff(hsaco.link(hsaco.assemble(scale)), renamed).changes)
    assert sorted(changes["old.vgprs"], key=str) == [3, None] and "old" not in changes
    file = hsaco.open("lib.so")
    for rows in (file.objects, file.objects[0].kernels, hsaco.kernels("lib.so"), kernel.instructions()):
        columns = hsaco.table(rows)
        assert json.loads(json.dumps(columns, default=bytes.hex)).keys() == columns.keys()
        assert {len(column) for column in columns.values()} == {len(rows)}
    assert hsaco.table([]) == {}
    with pytest.raises(TypeError):
        hsaco.table("lib.so")


def test_a_refused_replacement_writes_nothing(scale):
    with pytest.raises(hsaco.ReplaceError):
        hsaco.replace("lib.so", hsaco.link(hsaco.assemble(scale)), "new.so")
    with pytest.raises(hsaco.ReplaceError):
        hsaco.replace("lib.so", hsaco.open("lib.so").objects[0].data, "new.so", bundle=1)
    assert not Path("new.so").exists()


def test_a_report_needs_kernels():
    with pytest.raises(hsaco.ReadError, match="no kernels"):
        hsaco.report("lib.so", kernel="absent")
