//! A kernel's instructions as values.

use hsaco_code::{Step, steps};
use hsaco_isa::Isa;
use serde::Serialize;

use crate::{CodeObject, Error};

/// One instruction, or a word that is none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Instruction {
    /// Where it is loaded. In an object that has not been linked, this counts from the start of its section.
    pub address: u64,
    /// Its encoding.
    pub bytes: Vec<u8>,
    /// As LLVM prints it. A word that is no instruction is `.long` and its value.
    pub text: String,
    /// The address to which it branches.
    pub branch_target: Option<u64>,
}

impl Instruction {
    /// The first word of its text, such as `v_add_f32_e32`.
    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }
}

impl CodeObject<'_> {
    /// Decodes the kernel with this mangled name, in its own wave size.
    pub fn instructions(&self, name: &str) -> Result<Vec<Instruction>, Error> {
        Ok(self.instructions_with(name, |_, _| ())?.into_iter().map(|(instruction, ())| instruction).collect())
    }

    /// The same, each with what `more` makes of it.
    pub(crate) fn instructions_with<T>(
        &self,
        name: &str,
        more: impl Fn(&Isa, &Step) -> T,
    ) -> Result<Vec<(Instruction, T)>, Error> {
        let mut kernels = self.kernels.iter().zip(&self.sites);
        let found = kernels.find_map(|(kernel, site)| Some((kernel, site.body.filter(|_| kernel.name == name)?)));
        let (kernel, body) = found.ok_or_else(|| Error(format!("there is no code for a kernel named '{name}'")))?;
        let isa = self.isa(kernel)?;
        let section = self.elf.section(body.start.section).map_err(Error::new)?;
        let base = section.address.wrapping_add(body.start.offset as u64);
        let mut instructions = Vec::new();
        for step in steps(&isa, body.code, 0..body.code.len()) {
            let mut text = Vec::with_capacity(48);
            step.print(&isa, &mut text);
            let instruction = Instruction {
                address: base.wrapping_add(step.offset as u64),
                bytes: step.bytes.into(),
                text: String::from_utf8(text).unwrap_or_default(),
                branch_target: step.target(base),
            };
            instructions.push((instruction, more(&isa, &step)));
        }
        Ok(instructions)
    }
}
