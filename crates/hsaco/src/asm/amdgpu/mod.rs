//! The directives and symbols that only AMD GPUs have.

mod descriptor;
mod header;
mod metadata;
mod pal_names;
mod registers;
pub mod unused;
mod yaml;

pub use metadata::PalMetadata;
pub use registers::RegisterCounts;
pub use yaml::parse as read_yaml;

use super::lex::{Cursor, Result, bail, fault, shown};
use super::listing::list;
use super::parse::Parser;
use super::symbol::Definition;
use super::target::{CODE_OBJECT_VERSIONS, Os};
use crate::object::amdgpu::{NOTE_OWNER_AMD, NT_AMD_HSA_ISA_NAME, STT_AMDGPU_HSA_KERNEL};

impl Parser<'_> {
    /// Refuses a directive that belongs to another system. `wanted` is false if it belongs to all but `os`.
    fn require_os(&self, os: Os, wanted: bool, at: usize) -> Result {
        if (self.unit.target.os == os) != wanted {
            bail!(at, "this directive is {} for triples with '{}'", if wanted { "only" } else { "not" }, os.name());
        }
        Ok(())
    }

    pub fn check_target(&mut self, cursor: &mut Cursor) -> Result {
        let at = cursor.start();
        let (named, id) = (cursor.string()?, self.unit.target.id());
        if *named != *id.as_bytes() {
            return Err(fault(at, format!("the source is for {}, but is being assembled for {id}", shown(&named))));
        }
        self.list_gap(cursor);
        Ok(())
    }

    pub fn isa_note(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        self.require_os(Os::Hsa, false, at)?;
        let id = self.unit.target.id();
        list!(self, "\t.amd_amdgpu_isa \"{id}\"\n");
        self.check_target(cursor)?;
        self.unit.note(NOTE_OWNER_AMD, NT_AMD_HSA_ISA_NAME, id.as_bytes());
        Ok(())
    }

    pub fn code_object_version(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        self.require_os(Os::Hsa, true, at)?;
        let range = (*CODE_OBJECT_VERSIONS.start()).into()..=(*CODE_OBJECT_VERSIONS.end()).into();
        let version = self.number_in(cursor, range, "the code object version")?;
        self.unit.target.code_object_version = version as u32;
        list!(self, "\t.amdhsa_code_object_version {version}\n");
        self.list_gap(cursor);
        Ok(())
    }

    pub fn legacy_kernel(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        self.require_os(Os::Hsa, false, at)?;
        let kernel = self.symbol(cursor)?;
        self.unit.symbols.mention(kernel).kind = STT_AMDGPU_HSA_KERNEL;
        self.registers.start_kernel(&mut self.unit);
        list!(self, "\t.amdgpu_hsa_kernel {}\n", shown(self.unit.symbols.name(kernel)));
        self.list_gap(cursor);
        Ok(())
    }

    pub fn lds_symbol(&mut self, cursor: &mut Cursor) -> Result {
        let at = cursor.start();
        let name = cursor.name()?;
        cursor.expect(b',')?;
        let size = self.number_in(cursor, 0..=self.lds_size(), "the size")? as u64;
        let align = if cursor.eat(b',') { self.number_in(cursor, 1..=1 << 30, "the alignment")? as u32 } else { 4 };
        if !align.is_power_of_two() {
            bail!(at, "the alignment {align} is not a power of two");
        }
        list!(self, "\t.amdgpu_lds {}, {size}, {align}\n", shown(&name));
        self.declare_common(&name, Definition::Common { size, align, lds: true }, at)
    }

    /// The bytes of LDS that a workgroup can reach.
    fn lds_size(&self) -> i64 {
        let version = self.unit.target.processor().version;
        let kib = match (version.major, version.minor) {
            (..=6, _) => 32,
            (9, 5) => 160,
            (12, 5..) => 320,
            (10.., _) if !self.unit.target.isa.cumode() => 128,
            _ => 64,
        };
        kib << 10
    }
}
