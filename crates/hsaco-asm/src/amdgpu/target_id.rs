//! `.amdgcn_target` and `.amd_amdgpu_isa`, with which a source says what it is for.

use hsaco_abi::amdgpu::{NOTE_OWNER_AMD, NT_AMD_HSA_ISA_NAME};
use hsaco_gpu::TargetId;
use hsaco_isa::Habits;
use hsaco_lex::{Cursor, Result, bail, fault, shown};

use crate::listing::list;
use crate::parse::Parser;
use crate::target::Os;

impl Parser<'_> {
    pub fn check_target(&mut self, cursor: &mut Cursor) -> Result {
        let (at, target) = (cursor.start(), &self.unit.target);
        let (named, id) = (shown(&cursor.string()?).into_owned(), target.id());
        match target.spelled_as(&named) {
            _ if named == id => {}
            Some(named) if target.isa.reads(Habits::PARSES_TARGET) => self.take_features(&named, cursor, at)?,
            spelled => {
                let mut fault = fault(at, format!("the source is for {named}, but is being assembled for {id}"));
                fault.help = spelled.map(|_| "LLVM 23 takes it so: set HSACO_LLVM_VERSION=23".into());
                return Err(fault);
            }
        }
        self.list_gap(cursor);
        Ok(())
    }

    fn take_features(&mut self, named: &TargetId, cursor: &mut Cursor, at: usize) -> Result {
        let (isa, processor) = (self.unit.target.isa, self.unit.target.processor());
        for (name, applies, asked, stated) in [
            ("sramecc", processor.has_sramecc, isa.sramecc(), named.sramecc()),
            ("xnack", processor.has_xnack, isa.xnack(), named.xnack()),
        ] {
            if stated.is_some() && !applies {
                bail!(at, "{} has no '{name}' setting", processor.name);
            }
            if applies && asked.is_some() && asked != stated {
                let message = format!("the source is for {named}, but another setting of '{name}' was asked for");
                if self.unit.target.keeps_features {
                    return Err(fault(at, message));
                } else if stated.is_some() {
                    self.warn(cursor, at, message);
                }
            }
        }
        self.set_isa(isa.with_features_of(named));
        Ok(())
    }

    /// A listing names its target once. Where the source can still change that, it waits for the first instruction.
    pub fn list_target(&mut self) {
        if let Some(listing) = &mut self.listing
            && !std::mem::replace(&mut listing.names_target, true)
            && self.unit.target.os == Os::Hsa
        {
            listing.add(format_args!("\t.amdgcn_target \"{}\"\n", self.unit.target.id()));
        }
    }

    pub fn isa_note(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        self.require_os(Os::Hsa, false, at)?;
        let id = self.unit.target.id();
        list!(self, "\t.amd_amdgpu_isa \"{id}\"\n");
        self.check_target(cursor)?;
        self.unit.note(NOTE_OWNER_AMD, NT_AMD_HSA_ISA_NAME, id.as_bytes());
        Ok(())
    }
}
