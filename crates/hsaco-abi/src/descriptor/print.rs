//! A descriptor as the directives that make it.

use std::io::Write;

use hsaco_gpu::WaveSize;

use super::*;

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

// Writing to a vector cannot fail, so those results are dropped.
impl Descriptor<'_> {
    /// Why LLVM's directives would not give back these bytes, in its words: the first reserved bits that are set.
    pub fn fault(&self) -> Option<String> {
        let mut faults = Vec::new();
        for range in RESERVED_BYTES.into_iter().filter(|range| self.bytes[range.clone()].iter().any(|&byte| byte != 0))
        {
            faults.push((range.start, bit_range(range.start * 8, range.len() * 8)));
        }
        for reserved in RESERVED.iter().filter(|it| (it.on)(self.processor) && self.get(it.bits) != 0) {
            faults.push((reserved.bits.word, reserved_fault(reserved)));
        }
        faults.into_iter().min_by_key(|(word, _)| *word).map(|(_, fault)| format!("kernel descriptor {fault}"))
    }

    /// Appends `.amdhsa_kernel` to `.end_amdhsa_kernel` as `llvm-objdump` prints them.
    pub fn print_as_llvm(&self, kernel: &[u8], xnack: Option<bool>, code_object_version: u32, out: &mut Vec<u8>) {
        let mut fields: Vec<_> = FIELDS.iter().filter(|it| self.is_shown_by_llvm(it, code_object_version)).collect();
        fields.sort_by_key(|&&Field { name, bits, role, .. }| {
            (bits.word, name == "round_robin_scheduling", bits.shift, role == Role::NextFreeSgpr)
        });
        out.extend_from_slice(b".amdhsa_kernel ");
        out.extend_from_slice(kernel);
        for field in fields {
            let value = match field.name {
                // The assembler takes no other value than the target's.
                "reserve_xnack_mask" => xnack.unwrap_or(is_gfx125(self.processor)).into(),
                _ => self.value_of(field),
            };
            let is_void = field.name == "shared_vgpr_count" && self.wave_size() == WaveSize::Wave32;
            let _ = if field.role == Role::Undirected || is_void {
                write!(out, "\n\t; {} {value}", field.name.to_ascii_uppercase())
            } else {
                write!(out, "\n\t.amdhsa_{} {value}", field.name)
            };
        }
        out.extend_from_slice(b"\n.end_amdhsa_kernel\n");
    }

    fn is_shown_by_llvm(&self, field: &Field, code_object_version: u32) -> bool {
        match (field.name, field.bits.word) {
            (_, PRELOAD) => self.get(field.bits) != 0,
            ("user_sgpr_count", _) => false,
            ("uses_dynamic_stack", PROPERTIES) => code_object_version >= 5,
            _ => (field.on)(self.processor),
        }
    }

    /// Appends a block that can be edited, and that gives every bit back but the distance to the kernel.
    pub fn print_as_source(&self, kernel: &str, out: &mut Vec<u8>) {
        let (hardware, mut rest) = (self.processor.hardware, *self.bytes);
        ENTRY.set(&mut rest, 0);
        let _ = writeln!(out, "\t.amdhsa_kernel {kernel}");
        for field in fields(self.processor) {
            let value = match (field.role, hardware.sgprs) {
                (Role::Undirected | Role::Reserve, _) => continue,
                (Role::NextFreeSgpr, None) => {
                    let _ = writeln!(out, "\t\t.amdhsa_{} 0 ; has no effect on this GPU", field.name);
                    continue;
                }
                // By default the assembler adds all the special registers, which is safe whatever an edit uses.
                (Role::NextFreeSgpr, Some(file)) => {
                    (self.value_of(field) - hardware.special_sgprs(true, true, true)).min(file.addressable)
                }
                _ => self.value_of(field),
            };
            let _ = writeln!(out, "\t\t.amdhsa_{} {value}", field.name);
            field.bits.set(&mut rest, 0);
        }
        for (index, &word) in rest.as_chunks().0.iter().enumerate().filter(|(_, word)| **word != [0; 4]) {
            let _ = writeln!(out, "\t\t.hsaco_reserved_bits {}, {:#x}", 4 * index, u32::from_le_bytes(word));
        }
        let _ = writeln!(out, "\t.end_amdhsa_kernel");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_first_reserved_bits_that_are_set() {
        let fault = |gpu, set: &[(usize, u8)]| {
            let mut bytes = [0; SIZE];
            set.iter().for_each(|&(at, value)| bytes[at] = value);
            Descriptor { bytes: &bytes, processor: Processor::named(gpu).unwrap() }
                .fault()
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
