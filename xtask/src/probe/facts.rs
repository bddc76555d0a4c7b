//! What the probe takes from an instruction's name, as AMD's manuals explain the names.

use hsaco_table::{Format, Set, Variant, modifier_group};

/// Words in a mnemonic, and the rule that they bring. A space stands for the end of the mnemonic.
const RULES: &[(&[&str], &str)] = &[
    (&["v_div_fmas_"], "reads-vcc"),
    (&["v_movrel", "v_swaprel"], "reads-m0"),
    (&["v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64"], "one-scalar"),
    (&["v_ldexp_f16", "_class_f16", "v_dot2_f16_f16", "v_dot2_bf16_bf16"], "shows-floats"),
    (&["v_pk_fmac_f16"], "hides-signs"),
    (&["v_wmma_", "v_swmmac_", "v_dot4_f32_"], "exact"),
    (&["tensor_stop"], "gap"),
    (&["v_mac_"], "adds-to-dst"),
    (&["v_mul_lo_u32", "v_mul_hi_u32 ", "v_mul_hi_i32 ", "v_mad_u32 "], "wide-dpp"),
    (&["v_mfma_f", "v_mfma_i"], "accumulates"),
    (&["v_pk_add_f32", "v_pk_mul_f32", "v_pk_fma_f32"], "packed-f32"),
    (&["_tr6_b96", "_b96_tr_b6"], "unaligned"),
    (&["_atomic_"], "atomic"),
    (&["image_atomic_cmpswap", "image_atomic_fcmpswap"], "compares"),
    (&["_store", "tensor_stop"], "store"),
    (&["s_buffer_", "s_atc_probe_buffer"], "buffer"),
    (&["ds_gws_"], "even-register"),
    (&["image_gather4", "image_msaa_load"], "gather"),
    (&["image_msaa_load"], "msaa"),
];

/// The parts of an image mnemonic that add to its address.
const ADDRESS_PARTS: [(&[&str], &str); 6] = [
    (&["o"], "offset"),
    (&["b"], "bias"),
    (&["c"], "compare"),
    (&["d", "cd"], "gradients"),
    (&["resinfo"], "no-coordinates"),
    (&["l", "cl", "mip", "resinfo"], "level"),
];

pub fn rules(name: &str, format: &Format, set: Set) -> Vec<String> {
    let applies = |rule: &str| match rule {
        "atomic" | "store" => format.modifiers.iter().any(|entry| modifier_group(entry.0) == "cache"),
        "exact" => set >= Set::Gfx1200,
        "hides-signs" => format.variant == Variant::Sdwa,
        "wide-dpp" => format.variant == Variant::E64Dpp,
        "buffer" => format.family.starts_with("SMEM"),
        // Before gfx11 this load takes a `dmask` like any other.
        "gather" => set >= Set::Gfx1100 || !name.contains("msaa"),
        _ => true,
    };
    let name = format!("{name} ");
    let found = RULES.iter().filter(|(words, rule)| words.iter().any(|word| name.contains(word)) && applies(rule));
    found.map(|entry| entry.1.to_owned()).collect()
}

pub fn address_tags(name: &str) -> Vec<String> {
    let found = ADDRESS_PARTS.iter().filter(|(parts, _)| name.split('_').any(|part| parts.contains(&part)));
    found
        .map(|&(_, tag)| format!("{tag}{}", if tag == "gradients" && name.ends_with("_g16") { "16" } else { "" }))
        .collect()
}

/// Whether an operand holds a bit for each lane.
pub fn is_lane_mask(name: &str, family: &str, field: &str) -> bool {
    let reads_mask = ["v_cndmask", "v_addc", "v_subb", "_co_ci_"].iter().any(|word| name.contains(word));
    field == "carry" || (field == "sdst" && family == "VOPC") || (field == "src2" && reads_mask)
}

/// Decides between formats with the same marks: 2 if the text belongs to this one, 0 if it cannot.
pub fn claim(format: &Format, text: &str) -> u8 {
    let belongs = match format.family {
        "MFMA" => text.starts_with("v_smfmac") || (text.starts_with("v_mfma") && !text.starts_with("v_mfma_ld")),
        "VOP3_INTERP" => text.starts_with("v_interp"),
        "SMEM_PREFETCH" => text.contains("_prefetch_"),
        "SMEM_PLAIN" => !text.contains(','),
        _ => return 1,
    };
    2 * u8::from(belongs)
}

/// Whether a name of the format may be this instruction's, where two names have the same bits.
pub fn may_name(name: &str, field: &str) -> bool {
    match field {
        "addr" => !name.starts_with("ds_gws"),
        "from-lds" => name.contains("store_lds"),
        "lds" => !name.contains("store_lds"),
        "swizzle" => name == "ds_swizzle_b32",
        "offset" => name != "ds_swizzle_b32",
        _ => true,
    }
}
