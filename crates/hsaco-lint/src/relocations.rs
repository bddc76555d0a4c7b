//! The addresses in an object that is not linked yet, whose code holds no distances to symbols.

use foldhash::HashMap;
use hsaco_abi::SectionOffset;
use hsaco_abi::amdgpu::{R_AMDGPU_REL16, R_AMDGPU_REL32_LO, R_AMDGPU_REL64};
use hsaco_code::{Address, Step, index_at};
use hsaco_elf::{Elf, Result};
use object::elf::{ET_REL, SHT_REL, SHT_RELA, SHT_SYMTAB};

/// For each place in code that the linker fills in, the distance that it will hold, if that is known.
#[derive(Default)]
pub struct Relocations(HashMap<SectionOffset, Option<i64>>);

impl Relocations {
    pub fn read(elf: &Elf) -> Result<Self> {
        let mut distances = HashMap::default();
        if elf.header.kind != ET_REL {
            return Ok(Self(distances));
        }
        let symbols = elf.symbols(SHT_SYMTAB)?;
        for table in elf.sections()?.filter(|table| matches!(table.kind, SHT_RELA | SHT_REL)) {
            let section = table.info as usize;
            if !elf.section(section)?.is_code() {
                continue;
            }
            for relocation in elf.relocations(&table)? {
                let symbol = symbols.get(relocation.symbol)?;
                let addend = relocation.addend.filter(|_| symbols.section_index(&symbol) == Ok(Some(section)));
                let relative =
                    addend.map(|addend| (symbol.value.wrapping_sub(relocation.offset) as i64).wrapping_add(addend));
                let distance = match relocation.kind {
                    R_AMDGPU_REL16 => relative.map(|distance| distance.wrapping_sub(4)),
                    R_AMDGPU_REL32_LO | R_AMDGPU_REL64 => relative,
                    _ => None,
                };
                distances.insert(SectionOffset { section, offset: relocation.offset as usize }, distance);
            }
        }
        Ok(Self(distances))
    }

    /// Corrects the `addresses` of the function that starts at `start`.
    pub fn apply(&self, start: SectionOffset, steps: &[Step], addresses: &mut [Address]) {
        for address in addresses.iter_mut().filter(|_| !self.0.is_empty()) {
            let Some(step) = address.parts[0].and_then(|part| index_at(steps, part.offset as u64)) else { continue };
            let mut words = (steps[step].offset..steps[step].end()).step_by(4);
            match words.find_map(|word| self.0.get(&SectionOffset { offset: start.offset + word, ..start })) {
                Some(&Some(distance)) => address.distance = distance,
                Some(None) => address.is_complete = false,
                None => {}
            }
        }
    }
}
