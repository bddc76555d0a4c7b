//! The predefined symbols, some of which count the registers that instructions have named.

use hsaco_isa::RegisterEnds;
use hsaco_lex::{Result, bail, shown};

use crate::expression::{Evaluator, Known};
use crate::symbol::{Definition, SymbolId};
use crate::target::Os;
use crate::unit::Unit;

/// What `s_version` takes.
const MICROCODE_VERSIONS: [(&str, i64); 7] = [
    ("UC_VERSION_GFX7", 0),
    ("UC_VERSION_GFX10", 4),
    ("UC_VERSION_GFX11", 6),
    ("UC_VERSION_GFX12", 9),
    ("UC_VERSION_W64_BIT", 0x2000),
    ("UC_VERSION_W32_BIT", 0x4000),
    ("UC_VERSION_MDP_BIT", 0x8000),
];

pub struct RegisterCounts {
    sgprs: SymbolId,
    vgprs: SymbolId,
    /// Without HSA the counts are kept here, start again with each kernel, and take in the AGPRs.
    kernel: Option<KernelCounts>,
}

struct KernelCounts {
    agprs: Option<SymbolId>,
    /// SGPRs, VGPRs and AGPRs.
    used: [i64; 3],
}

fn predefine(unit: &mut Unit, name: &str, value: i64) -> SymbolId {
    let id = unit.symbols.named(name.as_bytes());
    unit.symbols[id].redefinable = true;
    unit.symbols[id].definition = Definition::Variable(Known(value));
    id
}

impl RegisterCounts {
    pub fn predefine(unit: &mut Unit) -> Self {
        let version = unit.target.version();
        let is_hsa = unit.target.os == Os::Hsa && version.major != 0;
        let version_names = match is_hsa {
            true => {
                [".amdgcn.gfx_generation_number", ".amdgcn.gfx_generation_minor", ".amdgcn.gfx_generation_stepping"]
            }
            false => {
                [".option.machine_version_major", ".option.machine_version_minor", ".option.machine_version_stepping"]
            }
        };
        let numbers = version_names.into_iter().zip([version.major, version.minor, version.stepping].map(i64::from));
        numbers.chain(MICROCODE_VERSIONS).for_each(|(name, value)| _ = predefine(unit, name, value));
        if is_hsa {
            let [sgprs, vgprs] =
                [".amdgcn.next_free_sgpr", ".amdgcn.next_free_vgpr"].map(|name| predefine(unit, name, 0));
            return Self { sgprs, vgprs, kernel: None };
        }
        let [sgprs, vgprs] = [".kernel.sgpr_count", ".kernel.vgpr_count"].map(|name| predefine(unit, name, 0));
        let agprs = unit.target.processor().has_agprs().then(|| predefine(unit, ".kernel.agpr_count", 0));
        Self { sgprs, vgprs, kernel: Some(KernelCounts { agprs, used: [0; 3] }) }
    }

    /// Follows a symbol that the source has set again.
    pub fn rename(&mut self, old: SymbolId, new: SymbolId) {
        let agprs = self.kernel.as_mut().and_then(|kernel| kernel.agprs.as_mut());
        [&mut self.sgprs, &mut self.vgprs].into_iter().chain(agprs).filter(|id| **id == old).for_each(|id| *id = new);
    }

    pub fn start_kernel(&mut self, unit: &mut Unit) {
        self.kernel.iter_mut().for_each(|kernel| kernel.used = [0; 3]);
        self.publish(unit);
    }

    fn publish(&self, unit: &mut Unit) {
        let Some(KernelCounts { agprs: agpr_symbol, used: [sgprs, vgprs, agprs] }) = self.kernel else { return };
        let unified = unit.target.processor().has_unified_registers() && agprs != 0;
        let all_vgprs = if unified { ((vgprs + 3) & !3) + agprs } else { vgprs.max(agprs) };
        for (id, count) in
            [(self.sgprs, sgprs), (self.vgprs, all_vgprs)].into_iter().chain(agpr_symbol.zip(Some(agprs)))
        {
            unit.symbols[id].definition = Definition::Variable(Known(count));
        }
    }

    /// Whether the counts are numbers, as they are unless the source has set them otherwise.
    #[inline]
    pub fn are_numbers(&self, unit: &Unit) -> bool {
        let is_number = |id| matches!(unit.symbols[id].definition, Definition::Variable(Known(_)));
        is_number(self.sgprs) && is_number(self.vgprs)
    }

    /// Takes in the registers of the instruction at offset `at`.
    #[inline]
    pub fn count(&mut self, ends: RegisterEnds, unit: &mut Unit, at: usize) -> Result {
        let (sgprs, vgprs, agprs) = (i64::from(ends.sgpr), i64::from(ends.vgpr), i64::from(ends.agpr));
        if let Some(KernelCounts { used, .. }) = &mut self.kernel {
            *used = [used[0].max(sgprs), used[1].max(vgprs), used[2].max(agprs)];
            self.publish(unit);
            return Ok(());
        }
        raise(self.sgprs, sgprs, unit, at)?;
        raise(self.vgprs, vgprs, unit, at)
    }
}

#[inline(always)]
fn raise(id: SymbolId, count: i64, unit: &mut Unit, at: usize) -> Result {
    let old = match unit.symbols[id].definition {
        Definition::Variable(Known(old)) => Some(old),
        _ if count == 0 => return Ok(()),
        Definition::Variable(expr) => Evaluator::constant(unit, expr),
        _ => None,
    };
    let Some(old) = old else {
        bail!(at, "'{}' has been set to something other than a number", shown(unit.symbols.name(id)))
    };
    if count > old.max(0) {
        unit.symbols[id].definition = Definition::Variable(Known(count));
    }
    Ok(())
}
