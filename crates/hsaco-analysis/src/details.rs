//! A kernel's arguments, descriptor and operands as values, for the bindings.

use foldhash::HashMap;
use hsaco_abi::{Setting, metadata};
use hsaco_isa::{AccessKind, Argument, File, Instruction, Isa};

use crate::{CodeObject, Error, explain};

/// A register or a number that an instruction names.
pub struct Operand {
    pub kind: &'static str,
    /// A register's name, such as `v[4:7]`.
    pub register: Option<String>,
    /// The number of the first register in its file, or the bits of a constant.
    pub value: u64,
    /// How many registers of 32 bits.
    pub count: u8,
    pub is_read: bool,
    pub is_written: bool,
}

/// Those of every kernel that the metadata lists, by its mangled name.
pub fn arguments(object: &CodeObject) -> Result<HashMap<String, Vec<explain::Argument>>, Error> {
    let signatures = metadata::signatures(&object.elf).map_err(Error::new)?;
    Ok(signatures.iter().map(|(name, it)| (String::from_utf8_lossy(name).into(), explain::arguments(it))).collect())
}

/// The fields of a kernel's descriptor, or of its header before version 3. None if it has neither.
pub fn descriptor(object: &CodeObject, name: &str) -> Vec<Setting> {
    let site = object.kernels.iter().zip(&object.sites).find(|(kernel, _)| kernel.name == name);
    site.and_then(|(_, site)| site.setup).map(|setup| setup.settings()).unwrap_or_default()
}

/// Each instruction of a kernel, with its operands.
pub fn instructions(object: &CodeObject, name: &str) -> Result<Vec<(crate::Instruction, Vec<Operand>)>, Error> {
    object.instructions_with(name, |isa, step| step.instruction.as_ref().map_or(Vec::new(), |it| operands(isa, it)))
}

fn operands(isa: &Isa, instruction: &Instruction) -> Vec<Operand> {
    let mut operands: Vec<_> = instruction.arguments().map(|argument| operand(isa, argument)).collect();
    for access in instruction.accesses().iter() {
        if let Some(operand) = access.argument.and_then(|number| operands.get_mut(usize::from(number))) {
            operand.is_read |= access.kind == AccessKind::Read;
            operand.is_written |= access.is_write();
        }
    }
    operands
}

fn operand(isa: &Isa, argument: Argument) -> Operand {
    let (kind, value) = match argument {
        Argument::Inline(bits) => ("inline", bits),
        Argument::Literal(bits) => ("literal", bits),
        Argument::Immediate(number) => ("immediate", number.into()),
        Argument::Register(register) => {
            let kind = match register.file {
                File::Sgpr => "sgpr",
                File::Ttmp => "ttmp",
                File::Vgpr => "vgpr",
                File::Agpr => "agpr",
                File::Named => "special",
            };
            let (name, value, count) = (isa.register_name(register), register.first.into(), register.count);
            return Operand { kind, register: Some(name), value, count, is_read: false, is_written: false };
        }
    };
    Operand { kind, register: None, value, count: 0, is_read: true, is_written: false }
}
