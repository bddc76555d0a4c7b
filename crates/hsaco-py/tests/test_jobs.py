import os
from pathlib import Path

import pytest

import hsaco


def test_check_says_yes_or_what_is_missing(library):
    assert hsaco.check("lib.so", "MI300X,gfx1100")
    answer = hsaco.check(library, ["gfx90a", "gfx908"])
    yes, no = answer.verdicts
    assert (bool(answer), bool(yes), bool(no)) == (False, True, False)
    assert yes.only_as == yes.loads == ("gfx90a:xnack-",)
    assert no.gaps == (hsaco.Gap((0,), ("gfx90a:xnack-", "gfx942", "gfx1100", "gfx1201"), "gfx908", (), False, None),)
    assert hsaco.check(["lib.so", Path("examples/scale.s")], "gfx942").without_code == ("examples/scale.s",)


def test_check_judges_for_a_release() -> None:
    verdict = hsaco.check("lib.so", "MI300X", rocm="6.1").verdicts[0]
    assert (verdict.runs, verdict.rocm, verdict.oldest_rocm) == (False, "6.1", "6.2")
    with pytest.raises(ValueError, match="no release"):
        hsaco.check("lib.so", "MI300X", rocm="new")


def test_prune_takes_a_folder() -> None:
    os.mkdir("install")
    os.link("lib.so", "install/lib.so")
    assert hsaco.prune("install", "MI300X", "small").new_size == os.path.getsize("small/lib.so")


def test_check_gives_no_answer_where_there_is_none(library):
    with pytest.raises(hsaco.ReadError):
        hsaco.check(library[:0x3000], "gfx942")
    with pytest.raises(FileNotFoundError):
        hsaco.check("absent", "gfx942")
    with pytest.raises(ValueError, match="at least one"):
        hsaco.check(library, [])


def test_diff_tells_what_got_worse(scale):
    def build(source):
        return hsaco.link(hsaco.assemble(source))

    old = build(scale)
    new = build(scale.replace(".vgpr_count: 3", ".vgpr_count: 4").replace("v_mul_f32", "v_add_f32"))
    assert not hsaco.diff(old, old)
    (change,) = hsaco.diff(old, new, instructions=True).changes
    assert (change.name, change.old.vgprs, change.new.vgprs, change.worse) == ("scale", 3, 4, ("vgprs",))
    assert "+  v_add_f32_e32 v1, v1, v2" in change.instructions
    added, removed = hsaco.diff(old, build(scale.replace("scale", "other").replace("v_mul", "v_add"))).changes
    assert (added.old, removed.new, removed.worse) == (None, None, ("missing",))


def test_diff_narrows_crosses_and_reads_saved_figures(command):
    Path("saved.json").write_text(command("kernels", "--json", "lib.so"))
    count = len(hsaco.open("lib.so").objects[0].kernels)
    assert hsaco.diff("saved.json", "lib.so", gpu="gfx942") == hsaco.Diff((), count, False, ())
    assert {change.target for change in hsaco.diff("lib.so", "lib.so", across=("gfx942", "gfx1100")).changes} == {
        "gfx1100"
    }
    with pytest.raises(hsaco.ReadError, match="no compiled AMD GPU code"):
        hsaco.diff(b"nothing", "lib.so")


def test_prune_writes_only_what_it_is_asked_to(command, library):
    planned = hsaco.prune("lib.so", "MI300X", dry_run=True)
    assert sorted(os.listdir()) == ["examples", "lib.so"]
    assert hsaco.prune("lib.so", ["gfx942"], "small.so") == planned
    assert (planned.old_size, planned.new_size, planned.warnings) == (len(library), os.path.getsize("small.so"), ())
    assert (hsaco.open("small.so").targets, Path("lib.so").read_bytes()) == (("gfx942",), library)
    command("prune", "lib.so", "--keep", "gfx942", "--compress", "-o", "packed.so")
    hsaco.prune("lib.so", "gfx942", in_place=True, compress=True)
    assert Path("lib.so").read_bytes() == Path("packed.so").read_bytes()


def test_prune_refuses_and_warns(library):
    with pytest.raises(ValueError, match="one of output"):
        hsaco.prune("lib.so", "gfx942")
    with pytest.raises(hsaco.PruneError, match="overwrite"):
        hsaco.prune("lib.so", "gfx942", "./lib.so")
    with pytest.raises(FileNotFoundError):
        hsaco.prune("lib.so", "gfx942", "absent/small.so")
    assert Path("lib.so").read_bytes() == library


def test_prune_refuses_a_gpu_without_code_unless_forced():
    with pytest.raises(hsaco.PruneError, match="no bundle has code for gfx906"):
        hsaco.prune("lib.so", "gfx906", dry_run=True)
    with pytest.warns(hsaco.HsacoWarning, match="no code for gfx906"):
        pruned = hsaco.prune("lib.so", "gfx906", dry_run=True, force=True)
    assert pruned.new_size < pruned.old_size


def test_a_change_names_the_field_of_the_descriptor():
    source = Path("examples/scale.s").read_text()
    rounding = source.replace(".end_amdhsa_kernel", ".amdhsa_float_round_mode_32 1\n.end_amdhsa_kernel")
    old, new = (hsaco.link(hsaco.assemble(text)) for text in (source, rounding))
    assert hsaco.diff(old, new).changes[0].differences == (
        hsaco.Difference("descriptor", "float_round_mode_32", "0", "1"),
    )


def test_a_kernel_of_triton_has_its_launch():
    Path("scale.hsaco").write_bytes(hsaco.link(hsaco.assemble(Path("examples/scale.s"))))
    Path("scale.json").write_text('{"name": "scale", "shared": 32768, "num_warps": 4, "warp_size": 64}')
    kernel = hsaco.open("scale.hsaco").objects[0].kernels[0]
    assert (kernel.lds_bytes, kernel.dynamic_lds_bytes, kernel.occupancy) == (0, 32768, 2)
