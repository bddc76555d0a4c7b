//! The directives and symbols that only AMD GPUs have.

mod descriptor;
mod function_info;
mod header;
mod metadata;
mod pal_names;
mod registers;
mod target_id;

pub use function_info::FunctionInfo;
use hsaco_abi::amdgpu::STT_AMDGPU_HSA_KERNEL;
use hsaco_lex::{Cursor, Result, bail, shown};
pub use metadata::PalMetadata;
pub use registers::RegisterCounts;

use super::listing::list;
use super::parse::Parser;
use super::symbol::Definition;
use super::target::{CODE_OBJECT_VERSIONS, Os};

impl Parser<'_> {
    /// Refuses a directive that belongs to another system. `wanted` is false if it belongs to all but `os`.
    fn require_os(&self, os: Os, wanted: bool, at: usize) -> Result {
        if (self.unit.target.os == os) != wanted {
            bail!(at, "this directive is {} for triples with '{}'", if wanted { "only" } else { "not" }, os.name());
        }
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
        let most = self.unit.target.processor().hardware.lds_bytes_in(!self.unit.target.isa.cumode());
        let size = self.number_in(cursor, 0..=most.into(), "the size")? as u64;
        let align = if cursor.eat(b',') { self.number_in(cursor, 1..=1 << 30, "the alignment")? as u32 } else { 4 };
        if !align.is_power_of_two() {
            bail!(at, "the alignment {align} is not a power of two");
        }
        list!(self, "\t.amdgpu_lds {}, {size}, {align}\n", shown(&name));
        self.declare_common(&name, Definition::Common { size, align, lds: true }, at)
    }
}
