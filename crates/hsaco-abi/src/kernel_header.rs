//! `amd_kernel_code_t`: the header that starts each kernel in code objects v1 and v2, and for Mesa.

use std::io::Write;

use super::descriptor::{Bits, bits};

/// A header's size in bytes.
pub const SIZE: usize = 256;

pub struct Field {
    /// Its key between `.amd_kernel_code_t` and `.end_amd_kernel_code_t`.
    pub name: &'static str,
    pub bits: Bits,
    /// An older key for it, or nothing.
    pub alias: &'static str,
}

const fn field(name: &'static str, bits: Bits, alias: &'static str) -> Field {
    Field { name, bits, alias }
}

/// Every field that has a key, in the order in which LLVM prints them.
#[rustfmt::skip]
pub static FIELDS: &[Field] = &[
    field("amd_code_version_major",                       bits(0, 0, 32),   "kernel_code_version_major"),
    field("amd_code_version_minor",                       bits(4, 0, 32),   "kernel_code_version_minor"),
    field("amd_machine_kind",                             bits(8, 0, 16),   "machine_kind"),
    field("amd_machine_version_major",                    bits(10, 0, 16),  "machine_version_major"),
    field("amd_machine_version_minor",                    bits(12, 0, 16),  "machine_version_minor"),
    field("amd_machine_version_stepping",                 bits(14, 0, 16),  "machine_version_stepping"),
    field("kernel_code_entry_byte_offset",                bits(16, 0, 64),  ""),
    field("kernel_code_prefetch_byte_size",               bits(32, 0, 64),  ""),
    field("granulated_workitem_vgpr_count",               bits(48, 0, 6),   "compute_pgm_rsrc1_vgprs"),
    field("granulated_wavefront_sgpr_count",              bits(48, 6, 4),   "compute_pgm_rsrc1_sgprs"),
    field("priority",                                     bits(48, 10, 2),  "compute_pgm_rsrc1_priority"),
    field("float_mode",                                   bits(48, 12, 8),  "compute_pgm_rsrc1_float_mode"),
    field("priv",                                         bits(48, 20, 1),  "compute_pgm_rsrc1_priv"),
    field("enable_dx10_clamp",                            bits(48, 21, 1),  "compute_pgm_rsrc1_dx10_clamp"),
    field("debug_mode",                                   bits(48, 22, 1),  "compute_pgm_rsrc1_debug_mode"),
    field("enable_ieee_mode",                             bits(48, 23, 1),  "compute_pgm_rsrc1_ieee_mode"),
    field("enable_wgp_mode",                              bits(48, 29, 1),  "compute_pgm_rsrc1_wgp_mode"),
    field("enable_mem_ordered",                           bits(48, 30, 1),  "compute_pgm_rsrc1_mem_ordered"),
    field("enable_fwd_progress",                          bits(48, 31, 1),  "compute_pgm_rsrc1_fwd_progress"),
    field("enable_sgpr_private_segment_wave_byte_offset", bits(52, 0, 1),   "compute_pgm_rsrc2_scratch_en"),
    field("user_sgpr_count",                              bits(52, 1, 5),   "compute_pgm_rsrc2_user_sgpr"),
    field("enable_trap_handler",                          bits(52, 6, 1),   "compute_pgm_rsrc2_trap_handler"),
    field("enable_sgpr_workgroup_id_x",                   bits(52, 7, 1),   "compute_pgm_rsrc2_tgid_x_en"),
    field("enable_sgpr_workgroup_id_y",                   bits(52, 8, 1),   "compute_pgm_rsrc2_tgid_y_en"),
    field("enable_sgpr_workgroup_id_z",                   bits(52, 9, 1),   "compute_pgm_rsrc2_tgid_z_en"),
    field("enable_sgpr_workgroup_info",                   bits(52, 10, 1),  "compute_pgm_rsrc2_tg_size_en"),
    field("enable_vgpr_workitem_id",                      bits(52, 11, 2),  "compute_pgm_rsrc2_tidig_comp_cnt"),
    field("enable_exception_msb",                         bits(52, 13, 2),  "compute_pgm_rsrc2_excp_en_msb"),
    field("granulated_lds_size",                          bits(52, 15, 9),  "compute_pgm_rsrc2_lds_size"),
    field("enable_exception",                             bits(52, 24, 7),  "compute_pgm_rsrc2_excp_en"),
    field("enable_sgpr_private_segment_buffer",           bits(56, 0, 1),   ""),
    field("enable_sgpr_dispatch_ptr",                     bits(56, 1, 1),   ""),
    field("enable_sgpr_queue_ptr",                        bits(56, 2, 1),   ""),
    field("enable_sgpr_kernarg_segment_ptr",              bits(56, 3, 1),   ""),
    field("enable_sgpr_dispatch_id",                      bits(56, 4, 1),   ""),
    field("enable_sgpr_flat_scratch_init",                bits(56, 5, 1),   ""),
    field("enable_sgpr_private_segment_size",             bits(56, 6, 1),   ""),
    field("enable_sgpr_grid_workgroup_count_x",           bits(56, 7, 1),   ""),
    field("enable_sgpr_grid_workgroup_count_y",           bits(56, 8, 1),   ""),
    field("enable_sgpr_grid_workgroup_count_z",           bits(56, 9, 1),   ""),
    field("enable_wavefront_size32",                      bits(56, 10, 1),  ""),
    field("enable_ordered_append_gds",                    bits(56, 16, 1),  ""),
    field("private_element_size",                         bits(56, 17, 2),  ""),
    field("is_ptr64",                                     bits(56, 19, 1),  ""),
    field("is_dynamic_callstack",                         bits(56, 20, 1),  ""),
    field("is_debug_enabled",                             bits(56, 21, 1),  ""),
    field("is_xnack_enabled",                             bits(56, 22, 1),  ""),
    field("workitem_private_segment_byte_size",           bits(60, 0, 32),  ""),
    field("workgroup_group_segment_byte_size",            bits(64, 0, 32),  ""),
    field("gds_segment_byte_size",                        bits(68, 0, 32),  ""),
    field("kernarg_segment_byte_size",                    bits(72, 0, 64),  ""),
    field("workgroup_fbarrier_count",                     bits(80, 0, 32),  ""),
    field("wavefront_sgpr_count",                         bits(84, 0, 16),  ""),
    field("workitem_vgpr_count",                          bits(86, 0, 16),  ""),
    field("reserved_vgpr_first",                          bits(88, 0, 16),  ""),
    field("reserved_vgpr_count",                          bits(90, 0, 16),  ""),
    field("reserved_sgpr_first",                          bits(92, 0, 16),  ""),
    field("reserved_sgpr_count",                          bits(94, 0, 16),  ""),
    field("debug_wavefront_private_segment_offset_sgpr",  bits(96, 0, 16),  ""),
    field("debug_private_segment_buffer_sgpr",            bits(98, 0, 16),  ""),
    field("kernarg_segment_alignment",                    bits(100, 0, 8),  ""),
    field("group_segment_alignment",                      bits(101, 0, 8),  ""),
    field("private_segment_alignment",                    bits(102, 0, 8),  ""),
    field("wavefront_size",                               bits(103, 0, 8),  ""),
    field("call_convention",                              bits(104, 0, 32), ""),
    field("runtime_loader_kernel_symbol",                 bits(120, 0, 64), ""),
];

impl Field {
    /// The field with this key, old or new.
    pub fn named(name: &str) -> Option<&'static Field> {
        FIELDS.iter().find(|field| field.name == name || !name.is_empty() && field.alias == name)
    }

    /// Its value in a whole header, as LLVM prints it.
    pub fn value(&self, header: &[u8; SIZE]) -> i64 {
        let value = self.bits.get(header);
        if self.name == "call_convention" { i64::from(value as i32) } else { value as i64 }
    }
}

/// Appends `.amd_kernel_code_t` to `.end_amd_kernel_code_t`.
pub fn print(header: &[u8; SIZE], out: &mut Vec<u8>) {
    out.extend_from_slice(b"\t.amd_kernel_code_t\n");
    for field in FIELDS {
        // Writing to a vector cannot fail.
        let _ = writeln!(out, "\t\t{} = {}", field.name, field.value(header));
    }
    out.extend_from_slice(b"\t.end_amd_kernel_code_t\n");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_do_not_overlap() {
        let mut header = [0; SIZE];
        for field in FIELDS {
            assert_eq!(field.value(&header), 0, "{}", field.name);
            field.bits.set(&mut header, u64::MAX);
        }
        assert_eq!(Field::named("call_convention").unwrap().value(&header), -1);
        assert_eq!(Field::named("compute_pgm_rsrc2_user_sgpr").unwrap().value(&header), 31);
    }
}
