//! `.amd_kernel_code_t`: the header that a kernel starts with outside HSA.

use hsaco_abi::descriptor;
use hsaco_abi::descriptor::{RSRC1, RSRC2};
use hsaco_abi::kernel_header::{FIELDS, Field, SIZE};
use hsaco_gpu::WaveSize;
use hsaco_lex::{Cursor, Result, bail, fault, shown};

use crate::expression::{Binary, Expr, Known};
use crate::listing::list;
use crate::parse::{Parser, nearest};
use crate::target::{Os, Target};
use crate::unit::{Fixup, FixupKind};

/// A key that is accepted and means nothing any more.
const IGNORED: &[u8] = b"max_scratch_backing_memory_byte_size";

fn has_gfx10_modes(target: &Target) -> bool {
    descriptor::field(target.processor(), "memory_ordered").is_some()
}

fn defaults(target: &Target) -> [u8; SIZE] {
    let (version, isa) = (target.version(), &target.isa);
    let (is_gfx10, wave32) = (has_gfx10_modes(target), target.wave_size() == WaveSize::Wave32);
    let values = [
        ("amd_code_version_major", 1),
        ("amd_code_version_minor", 2),
        ("amd_machine_kind", 1),
        ("amd_machine_version_major", version.major.into()),
        ("amd_machine_version_minor", version.minor.into()),
        ("amd_machine_version_stepping", version.stepping.into()),
        ("kernel_code_entry_byte_offset", SIZE as u64),
        ("enable_wgp_mode", (is_gfx10 && !isa.cumode()).into()),
        ("enable_mem_ordered", is_gfx10.into()),
        ("enable_fwd_progress", is_gfx10.into()),
        ("enable_wavefront_size32", wave32.into()),
        ("kernarg_segment_alignment", 4),
        ("group_segment_alignment", 4),
        ("private_segment_alignment", 4),
        ("wavefront_size", if wave32 { 5 } else { 6 }),
        ("call_convention", u64::MAX),
    ];
    let mut header = [0; SIZE];
    for (field, value) in values.into_iter().filter_map(|(name, value)| Field::named(name).zip(Some(value))) {
        field.bits.set(&mut header, value);
    }
    header
}

/// Whether the target can run a kernel whose field has this value.
fn is_possible(name: &str, value: i64, target: &Target) -> bool {
    let wave32 = target.wave_size() == WaveSize::Wave32;
    match (name, value) {
        ("enable_wavefront_size32", _) => (value != 0) == wave32,
        ("wavefront_size", 5 | 6) => (value == 5) == wave32,
        ("enable_dx10_clamp" | "enable_ieee_mode", 1..) => descriptor::field(target.processor(), "ieee_mode").is_some(),
        ("enable_wgp_mode" | "enable_mem_ordered" | "enable_fwd_progress", 1..) => has_gfx10_modes(target),
        _ => true,
    }
}

impl Parser<'_> {
    pub fn kernel_header(&mut self, cursor: &mut Cursor, start: usize) -> Result {
        self.require_os(Os::Hsa, false, start)?;
        let mut header = defaults(&self.unit.target);
        let mut later: Vec<(&Field, Expr, usize)> = Vec::new();
        loop {
            cursor.skip_blank_lines();
            let at = cursor.start();
            let field = match cursor.word() {
                Some(b".end_amd_kernel_code_t") => break,
                Some(IGNORED) => {
                    cursor.skip_statement();
                    continue;
                }
                Some(key) => Field::named(&shown(key)).ok_or_else(|| {
                    let mut fault = fault(at, format!("a kernel header has no field '{}'", shown(key)));
                    fault.help = nearest(key, FIELDS.iter().map(|field| field.name.as_bytes()));
                    fault
                })?,
                None if cursor.is_done() => bail!(start, "this block has no '.end_amd_kernel_code_t'"),
                None => return Err(cursor.unexpected("a field or '.end_amd_kernel_code_t'")),
            };
            cursor.expect(b'=')?;
            later.retain(|(earlier, ..)| earlier.name != field.name);
            match self.expression(cursor)? {
                Known(value) if !is_possible(field.name, value, &self.unit.target) => {
                    bail!(
                        at,
                        "{} cannot have {} = {value} with these features",
                        self.unit.target.processor().name,
                        field.name
                    )
                }
                Known(value) => field.bits.set(&mut header, value as u64),
                value => later.push((field, value, at)),
            }
        }
        self.list_header(&header, &later);
        self.list_gap(cursor);
        for (field, value, at) in later {
            let (kind, place) = (FixupKind::Field(field.name, field.bits), self.keep_place(cursor, at));
            self.unit.fixups.push(Fixup { position: self.unit.position(), kind, value, place });
        }
        self.unit.mark_line();
        self.unit.bytes().extend(header);
        Ok(())
    }

    fn list_header(&mut self, header: &[u8; SIZE], later: &[(&Field, Expr, usize)]) {
        list!(self, "\t.amd_kernel_code_t\n");
        for field in if self.listing.is_some() { FIELDS } else { &[] } {
            let mut value = later
                .iter()
                .find(|later| later.0.name == field.name)
                .map_or(Known(field.value(header)), |later| later.1);
            // LLVM shows the fields of these words as put in and taken out again.
            if matches!(field.bits.word, RSRC1 | RSRC2) {
                let (mask, shift) = (Known(field.bits.max() as i64), Known(field.bits.shift.into()));
                let steps =
                    [(Binary::And, mask), (Binary::ShiftLeft, shift), (Binary::ShiftRight, shift), (Binary::And, mask)];
                value =
                    steps.into_iter().fold(value, |value, (operator, by)| self.unit.nodes.binary(value, operator, by));
                value = self.unit.simplify(value);
            }
            list!(self, "\t\t{} = {}\n", field.name, self.unit.show(value));
        }
        list!(self, "\t.end_amd_kernel_code_t\n");
    }
}
