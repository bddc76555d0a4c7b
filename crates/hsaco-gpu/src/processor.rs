//! A row of the table of GPUs, and the ways to find one.

use crate::table::{PROCESSORS, UNKNOWN, UNNAMED};
use crate::{Hardware, Set, WaveSize};

/// A processor's three-part number: gfx90a is 9.0.10.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub major: u8,
    pub minor: u8,
    pub stepping: u8,
}

/// One GPU, or one generic target that stands for several.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Processor {
    pub name: &'static str,
    /// Code names that LLVM still accepts.
    pub aliases: &'static [&'static str],
    /// The low byte of `e_flags`.
    pub machine: u8,
    pub set: Set,
    pub hardware: &'static Hardware,
    pub version: Version,
    /// Whether the `xnack` target feature applies.
    pub has_xnack: bool,
    /// Whether the `sramecc` target feature applies.
    pub has_sramecc: bool,
    /// The generic target whose code the HIP runtime loads on it.
    pub family: Option<&'static str>,
    /// The code names of its dies, as `lspci` prints them.
    pub chips: &'static [&'static str],
    /// The names under which it is sold.
    pub products: &'static [&'static str],
}

pub const fn gpu(
    name: &'static str,
    version: [u8; 3],
    machine: u8,
    set: Set,
    hardware: &'static Hardware,
) -> Processor {
    let [major, minor, stepping] = version;
    Processor {
        name,
        aliases: &[],
        machine,
        set,
        hardware,
        version: Version { major, minor, stepping },
        has_xnack: false,
        has_sramecc: false,
        family: None,
        chips: &[],
        products: &[],
    }
}

/// The columns that a row may leave out.
impl Processor {
    pub(crate) const fn xnack(self) -> Self {
        Self { has_xnack: true, ..self }
    }

    pub(crate) const fn sramecc(self) -> Self {
        Self { has_sramecc: true, ..self }
    }

    pub(crate) const fn in_family(self, generic: &'static str) -> Self {
        Self { family: Some(generic), ..self }
    }

    pub(crate) const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub(crate) const fn chips(self, chips: &'static [&'static str]) -> Self {
        Self { chips, ..self }
    }

    pub(crate) const fn products(self, products: &'static [&'static str]) -> Self {
        Self { products, ..self }
    }
}

impl Processor {
    /// Every processor that has an ELF machine number.
    pub fn all() -> &'static [Processor] {
        PROCESSORS
    }

    /// The processor with this exact name or code name, `generic` and `generic-hsa` included.
    pub fn named(name: &str) -> Option<&'static Processor> {
        let mut known = PROCESSORS.iter().chain(&UNNAMED);
        known.find(|processor| processor.name == name || processor.aliases.contains(&name))
    }

    /// The processor that the low byte of `e_flags` names.
    pub fn with_machine(machine: u8) -> Option<&'static Processor> {
        PROCESSORS.iter().find(|processor| processor.machine == machine)
    }

    /// The stand-in for a processor that nobody named.
    pub fn unnamed(hsa: bool) -> &'static Processor {
        &UNNAMED[usize::from(hsa)]
    }

    /// The stand-in for a processor that hsaco does not know.
    pub fn unknown() -> &'static Processor {
        &UNKNOWN
    }

    /// Its instruction set in the table.
    pub fn set(&self) -> Set {
        self.set
    }

    /// Whether this is a target such as `gfx11-generic`, which needs code object v6.
    pub fn is_generic(&self) -> bool {
        self.name.ends_with("-generic")
    }

    /// Whether it has accumulation registers (`a0` to `a255`).
    pub fn has_agprs(&self) -> bool {
        self.set.has_agprs()
    }

    /// Whether VGPRs and AGPRs share one register file, as from gfx90a on in CDNA.
    pub fn has_unified_registers(&self) -> bool {
        self.hardware.has_unified_registers
    }

    /// Whether a kernel starts with all three IDs of a work-item in v0, and not in v0 to v2.
    pub fn packs_workitem_ids(&self) -> bool {
        self.has_unified_registers() || self.version.major >= 11
    }

    /// The size of the waves of a kernel that does or does not ask for 32 lanes. Before gfx10, asking means nothing.
    pub fn wave_size(&self, asks_for_32: bool) -> WaveSize {
        if asks_for_32 && self.hardware.has_wave32 { WaveSize::Wave32 } else { WaveSize::Wave64 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_and_a_machine_number_lead_to_their_own_row() {
        for processor in Processor::all() {
            assert_eq!(Processor::named(processor.name), Some(processor));
            assert_eq!(Processor::with_machine(processor.machine), Some(processor));
            let Version { major, minor, stepping } = processor.version;
            assert!(processor.is_generic() || processor.name == format!("gfx{major}{minor:x}{stepping:x}"));
        }
    }
}
