//! The public API of `hsaco::analysis`. The commands' tests cover the answers in depth.

use hsaco::analysis::{CodeObject, DiffOptions, Inputs, Inventory, Measure, check, diff, kernels};
use hsaco::asm::Assembler;
use proptest::prelude::*;

const LIBRARY: &[u8] = include_bytes!("../../../examples/libsaxpy.so");

fn library() -> Inputs<'static> {
    Inputs::bytes("lib.so", LIBRARY.to_vec())
}

/// A wave64 kernel for a GPU whose default is wave32.
fn object() -> Vec<u8> {
    let source = r#".amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
.fill 64, 4, 0
.type k, @function
k: s_getpc_b64 s[0:1]
s_add_u32 s0, s0, k.kd@rel32@lo+4
s_cbranch_vccz 1f
.long 0xffffffff
1: .long 0x7c940300
.rodata
.amdhsa_kernel k
.amdhsa_next_free_vgpr 3
.amdhsa_next_free_sgpr 2
.end_amdhsa_kernel
"#;
    let assembler = Assembler::new().target("gfx1100".parse().unwrap());
    let mut object = assembler.assemble("k.s", source.as_bytes()).unwrap().object;
    let elf = hsaco_elf::Elf::parse(&object).unwrap();
    let descriptor = elf.section_named(".rodata").unwrap().unwrap().offset as usize;
    hsaco_abi::descriptor::WAVE32.set(&mut object[descriptor..], 0);
    object
}

#[test]
fn instructions_are_values_in_the_wave_size_of_their_kernel() {
    let bytes = object();
    let object = CodeObject::parse(&bytes).unwrap();
    assert_eq!((object.target().unwrap().processor_name(), object.kernels()[0].wave_size), ("gfx1100", 64));
    let [.., branch, data, compare] = &object.instructions("k").unwrap()[..] else { panic!() };
    assert_eq!(
        (branch.address, branch.mnemonic(), branch.branch_target),
        (268, "s_cbranch_vccz", Some(compare.address))
    );
    assert_eq!((&*data.text, &data.bytes[..]), (".long 0xffffffff", &[0xff; 4][..]));
    assert_eq!(compare.text, "v_cmp_eq_u32_e32 vcc, v0, v1");
    assert!(object.instructions("other").unwrap_err().to_string().contains("'other'"));
    assert!(CodeObject::parse(LIBRARY).unwrap_err().to_string().contains("not for an AMD GPU"));
}

#[test]
fn an_inventory_comes_back_whole_from_json() {
    let (inventory, mut json) = (kernels(&library()), Vec::new());
    inventory.write_json(&mut json).unwrap();
    assert_eq!(inventory.kernels().count(), 8);
    assert_eq!(Inventory::from_json(&json).unwrap(), inventory);
}

#[test]
fn inputs_narrow_a_diff() {
    let gpus = ["gfx942".parse().unwrap()];
    let new = library().only_gpus(&gpus).only_kernels(&|name| name.contains("saxpy"));
    let found = diff(&library().only_gpus(&gpus), &new, &DiffOptions::default()).unwrap();
    let [change] = &found.changes[..] else { panic!("{found:?}") };
    assert!(found.unchanged == 1 && change.is_worse(Measure::Missing) && change.kernel().name.contains("group_sum"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn damaged_code_or_debug_information_is_explained_or_refused(
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..60),
    ) {
        let mut damaged = include_bytes!("../../../examples/tile.co").to_vec();
        let size = damaged.len();
        edits.iter().for_each(|(place, byte)| damaged[place.index(size)] = *byte);
        if let Ok(found) = CodeObject::parse(&damaged).and_then(|object| object.explain("multiply")) {
            prop_assert_eq!(found.blocks.iter().map(|block| block.instructions).sum::<usize>(), found.instructions.len());
            prop_assert!(found.loops.iter().all(|inner| inner.peak_vgprs <= found.peak_vgprs));
        }
    }

    /// A damaged file is never half compared: either all its kernels are accounted for, or it is an error.
    #[test]
    fn damage_ends_in_an_answer_or_an_error(
        is_linked: bool,
        edits in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![Just(0), Just(0xff), any::<u8>()]), 1..12),
    ) {
        let sound = if is_linked { LIBRARY.to_vec() } else { object() };
        let mut damaged = sound.clone();
        edits.iter().for_each(|(place, byte)| damaged[place.index(sound.len())] = *byte);
        let (old, new) = (Inputs::bytes("old", sound), Inputs::bytes("new", damaged));
        let mut options = DiffOptions::default();
        options.instructions = true;
        let inventory = kernels(&new);
        if let Ok(found) = diff(&old, &new, &options) {
            prop_assert_eq!(&inventory.damage, &[]);
            let present = found.changes.iter().filter(|change| change.new.is_some()).count();
            prop_assert_eq!(present + found.unchanged, inventory.kernels().count());
        }
        let verdicts = check(&new, &["gfx942".parse().unwrap()]);
        prop_assert!(verdicts.damage.is_empty() || !verdicts.passes());
    }
}
