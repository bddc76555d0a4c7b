//! Kernel descriptors and kernel headers, as the directives that make them.

use std::io::Write;

use hsaco_isa::{Isa, Processor};

use crate::object::descriptor::{self, Field, PRELOAD, PROPERTIES, RSRC1, RSRC2, RSRC3, Reserved, Role};
use crate::object::kernel_header;

pub type Descriptor = [u8; descriptor::SIZE];

/// Why no directives would give back these bytes, in LLVM's words: the first reserved bits that are set.
pub fn descriptor_fault(bytes: &Descriptor, processor: &Processor) -> Option<String> {
    let whole_bytes =
        descriptor::RESERVED_BYTES.into_iter().filter(|range| bytes[range.clone()].iter().any(|&byte| byte != 0));
    let whole_bytes = whole_bytes.map(|range| (range.start, bit_range(range.start * 8, range.len() * 8)));
    let set = descriptor::RESERVED.iter().filter(|reserved| (reserved.on)(processor) && reserved.bits.get(bytes) != 0);
    let faults = whole_bytes.chain(set.map(|reserved| (reserved.bits.word, reserved_fault(reserved))));
    faults.min_by_key(|(word, _)| *word).map(|(_, fault)| format!("kernel descriptor {fault}"))
}

fn bit_range(first: usize, count: usize) -> String {
    match count {
        1 => format!("reserved bit ({first}) set"),
        _ => format!("reserved bits in range ({}:{first}) set", first + count - 1),
    }
}

fn reserved_fault(&Reserved { bits, name, scope, .. }: &Reserved) -> String {
    let register = [(RSRC1, "COMPUTE_PGM_RSRC1"), (RSRC2, "COMPUTE_PGM_RSRC2"), (RSRC3, "COMPUTE_PGM_RSRC3")];
    let (first, count) = (bits.shift as usize, bits.width as usize);
    let fault = match register.iter().find(|(word, _)| *word == bits.word) {
        Some((_, register)) if count == 32 => return format!("{register} must be all zero {scope}"),
        Some((_, register)) if name.is_empty() => format!("{register} {}", bit_range(first, count)),
        Some((_, register)) => format!("{register}_{name} {}", bit_range(first, count)),
        None => bit_range(bits.word * 8 + first, count),
    };
    if scope.is_empty() { fault } else { format!("{fault}, must be zero {scope}") }
}

/// Appends `.amdhsa_kernel` to `.end_amdhsa_kernel` as `llvm-objdump` prints them.
pub fn print_descriptor(kernel: &[u8], bytes: &Descriptor, isa: &Isa, code_object_version: u32, out: &mut Vec<u8>) {
    let processor = isa.processor();
    let wave32 = processor.version.major >= 10 && descriptor::WAVE32.get(bytes) != 0;
    let is_shown = |field: &&Field| match (field.name, field.bits.word) {
        (_, PRELOAD) => field.bits.get(bytes) != 0,
        ("user_sgpr_count", _) => false,
        ("uses_dynamic_stack", PROPERTIES) => code_object_version >= 5,
        _ => (field.on)(processor),
    };
    let mut fields: Vec<&Field> = descriptor::FIELDS.iter().filter(is_shown).collect();
    fields.sort_by_key(|field| {
        let Field { name, bits, role, .. } = **field;
        (bits.word, name == "round_robin_scheduling", bits.shift, role == Role::NextFreeSgpr)
    });
    out.extend_from_slice(b".amdhsa_kernel ");
    out.extend_from_slice(kernel);
    for field in fields {
        let stored = field.bits.get(bytes);
        let value = match field.role {
            Role::NextFreeVgpr => (stored + 1) * u64::from(descriptor::vgpr_granule(processor, wave32)),
            Role::NextFreeSgpr => (stored + 1) * u64::from(descriptor::SGPR_GRANULE),
            Role::AccumOffset => (stored + 1) * 4,
            // The assembler takes no other value than the target's.
            Role::Reserve if field.name == "reserve_xnack_mask" => {
                isa.xnack().unwrap_or(descriptor::is_gfx125(processor)).into()
            }
            Role::Reserve => 0,
            _ => stored,
        };
        // Writing to a vector cannot fail.
        let _ = if field.role == Role::Undirected || field.name == "shared_vgpr_count" && wave32 {
            write!(out, "\n\t; {} {value}", field.name.to_ascii_uppercase())
        } else {
            write!(out, "\n\t.amdhsa_{} {value}", field.name)
        };
    }
    out.extend_from_slice(b"\n.end_amdhsa_kernel\n");
}

/// Appends `.amd_kernel_code_t` to `.end_amd_kernel_code_t`.
pub fn print_kernel_header(bytes: &[u8; kernel_header::SIZE], out: &mut Vec<u8>) {
    out.extend_from_slice(b"\t.amd_kernel_code_t\n");
    for field in kernel_header::FIELDS {
        let _ = writeln!(out, "\t\t{} = {}", field.name, field.value(bytes));
    }
    out.extend_from_slice(b"\t.end_amd_kernel_code_t\n");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_first_reserved_bits_that_are_set() {
        let fault = |gpu, set: &[(usize, u8)]| {
            let mut bytes = [0; descriptor::SIZE];
            set.iter().for_each(|&(at, value)| bytes[at] = value);
            descriptor_fault(&bytes, Processor::named(gpu).unwrap())
                .unwrap_or_default()
                .replace("kernel descriptor ", "")
        };
        assert_eq!(fault("gfx942", &[(44, 1), (58, 3)]), "");
        assert_eq!(fault("gfx900", &[(44, 1), (63, 1)]), "COMPUTE_PGM_RSRC3 must be all zero before gfx9");
        assert_eq!(fault("gfx900", &[(44, 1), (30, 1)]), "reserved bits in range (351:192) set");
        assert_eq!(fault("gfx900", &[(50, 0x10)]), "COMPUTE_PGM_RSRC1_PRIV reserved bit (20) set");
        assert_eq!(fault("gfx900", &[(57, 4)]), "reserved bit (458) set, must be zero on gfx9");
    }
}
