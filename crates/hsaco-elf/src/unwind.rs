//! `.eh_frame` and its index, read to be shown: every instruction keeps its own opcode.

use super::{Encoding, Fields, Result, error};

/// What follows an opcode.
#[derive(Clone, Copy)]
enum Form {
    /// A step in the code, in this many bytes; 0 if it is in the opcode.
    Step(usize),
    /// In the opcode's low six bits.
    SmallRegister,
    Register,
    Offset,
    ScaledOffset,
    SignedScaledOffset,
    Address,
    Expression,
}

use Form::*;

#[rustfmt::skip]
static INSTRUCTIONS: &[(u8, &str, &[Form])] = &[
    (0x00, "nop", &[]), (0x01, "set_loc", &[Address]),
    (0x02, "advance_loc1", &[Step(1)]), (0x03, "advance_loc2", &[Step(2)]), (0x04, "advance_loc4", &[Step(4)]),
    (0x05, "offset_extended", &[Register, ScaledOffset]), (0x06, "restore_extended", &[Register]),
    (0x07, "undefined", &[Register]), (0x08, "same_value", &[Register]), (0x09, "register", &[Register, Register]),
    (0x0a, "remember_state", &[]), (0x0b, "restore_state", &[]),
    (0x0c, "def_cfa", &[Register, Offset]), (0x0d, "def_cfa_register", &[Register]),
    (0x0e, "def_cfa_offset", &[Offset]), (0x0f, "def_cfa_expression", &[Expression]),
    (0x10, "expression", &[Register, Expression]), (0x11, "offset_extended_sf", &[Register, SignedScaledOffset]),
    (0x12, "def_cfa_sf", &[Register, SignedScaledOffset]), (0x13, "def_cfa_offset_sf", &[SignedScaledOffset]),
    (0x14, "val_offset", &[Register, ScaledOffset]), (0x15, "val_offset_sf", &[Register, SignedScaledOffset]),
    (0x16, "val_expression", &[Register, Expression]), (0x2e, "GNU_args_size", &[Offset]),
    (0x40, "advance_loc", &[Step(0)]), (0x80, "offset", &[SmallRegister, ScaledOffset]),
    (0xc0, "restore", &[SmallRegister]),
];

/// The operations of an expression that take no operand.
#[rustfmt::skip]
static PLAIN_OPERATIONS: &[(u8, &str)] = &[
    (0x06, "deref"), (0x12, "dup"), (0x13, "drop"), (0x14, "over"), (0x16, "swap"), (0x17, "rot"), (0x18, "xderef"),
    (0x19, "abs"), (0x1a, "and"), (0x1b, "div"), (0x1c, "minus"), (0x1d, "mod"), (0x1e, "mul"), (0x1f, "neg"),
    (0x20, "not"), (0x21, "or"), (0x22, "plus"), (0x24, "shl"), (0x25, "shr"), (0x26, "shra"), (0x27, "xor"),
    (0x29, "eq"), (0x2a, "ge"), (0x2b, "gt"), (0x2c, "le"), (0x2d, "lt"), (0x2e, "ne"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    Step {
        distance: u64,
        to: Option<u64>,
    },
    Register(u64),
    Offset(i64),
    ScaledOffset(i64),
    Address(u64),
    /// Each operation as DWARF names it, with its operands.
    Expression(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Without `DW_CFA_`.
    pub name: &'static str,
    pub operands: Vec<Operand>,
}

/// What the frames of many functions share: a CIE.
#[derive(Clone, Debug, Default)]
pub struct Common {
    pub version: u8,
    pub augmentation: Vec<u8>,
    pub code_factor: u64,
    pub data_factor: i64,
    pub return_register: u64,
    pointer_encoding: u8,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Common(Common),
    /// An FDE.
    Function {
        common_address: u64,
        start: u64,
        size: u64,
    },
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub address: u64,
    pub length: u32,
    pub kind: Kind,
    pub program: Vec<Instruction>,
}

/// The entries of an `.eh_frame` that is loaded at `address`, up to the first that cannot be read.
pub fn entries(bytes: &[u8], address: u64, encoding: Encoding) -> Vec<Result<Entry>> {
    let (mut section, mut entries) = (encoding.fields(bytes), Vec::new());
    let mut commons = foldhash::HashMap::default();
    while section.left() > 0 {
        let offset = (bytes.len() - section.left()) as u64;
        let (address, length) = (address.wrapping_add(offset), section.u32());
        let body = section.take(length.into()).map(|body| encoding.fields(body));
        let Some((kind, program)) = body.and_then(|body| entry(body, address, &commons)) else {
            entries.push(Err(error!("the entry at offset {offset:#x} of .eh_frame cannot be read")));
            break;
        };
        if let Kind::Common(common) = &kind {
            commons.insert(address, common.clone());
        }
        entries.push(Ok(Entry { address, length, kind, program }));
        if length == 0 {
            break;
        }
    }
    entries
}

fn entry(mut body: Fields, address: u64, commons: &foldhash::HashMap<u64, Common>) -> Option<(Kind, Vec<Instruction>)> {
    if body.left() == 0 {
        return Some((Kind::Common(Common::default()), Vec::new()));
    }
    let distance = body.u32();
    if distance == 0 {
        let common = common(&mut body)?;
        let program = program(body, &common, None)?;
        return Some((Kind::Common(common), program));
    }
    let common_address = address.wrapping_add(4).wrapping_sub(distance.into());
    let common = commons.get(&common_address)?;
    let start = pointer(&mut body, common.pointer_encoding, address.wrapping_add(8))?;
    let size = pointer(&mut body, common.pointer_encoding, 0)?;
    if common.augmentation.starts_with(b"z") {
        block(&mut body)?;
    }
    Some((Kind::Function { common_address, start, size }, program(body, common, Some(start))?))
}

fn common(body: &mut Fields) -> Option<Common> {
    let (version, augmentation) = (body.u8(), body.string()?);
    let (code_factor, data_factor) = (body.uleb128()?, body.sleb128()?);
    let return_register = if version == 1 { body.u8().into() } else { body.uleb128()? };
    let mut common = Common {
        version,
        augmentation: augmentation.into(),
        code_factor,
        data_factor,
        return_register,
        pointer_encoding: 0,
    };
    if let [b'z', letters @ ..] = augmentation {
        let mut data = block(body)?;
        for letter in letters.iter().filter(|letter| b"LPR".contains(letter)) {
            match (letter, data.u8()) {
                (b'R', encoding) => common.pointer_encoding = encoding,
                (b'P', encoding) => _ = pointer(&mut data, encoding, 0)?,
                _ => {}
            }
        }
    }
    Some(common)
}

/// Bytes that follow their own count.
fn block<'a>(fields: &mut Fields<'a>) -> Option<Fields<'a>> {
    let size = fields.uleb128()?;
    Some(fields.encoding.fields(fields.take(size)?))
}

/// Reads a pointer in one of the `DW_EH_PE_` encodings. A relative one counts from `base`.
fn pointer(fields: &mut Fields, encoding: u8, base: u64) -> Option<u64> {
    let value = match encoding & 0xf {
        0x0 => fields.address(),
        0x1 => fields.uleb128()?,
        0x2 => fields.u16().into(),
        0x3 => fields.u32().into(),
        0x4 | 0xc => fields.u64(),
        0x9 => fields.sleb128()? as u64,
        0xa => fields.u16() as i16 as u64,
        0xb => fields.u32() as i32 as u64,
        _ => return None,
    };
    Some(if encoding & 0x70 == 0 { value } else { base.wrapping_add(value) })
}

fn program(mut body: Fields, common: &Common, mut location: Option<u64>) -> Option<Vec<Instruction>> {
    let mut program = Vec::new();
    while body.left() > 0 {
        let byte = body.u8();
        let (opcode, low) = if byte < 0x40 { (byte, 0) } else { (byte & 0xc0, u64::from(byte & 0x3f)) };
        let &(_, name, forms) = INSTRUCTIONS.iter().find(|row| row.0 == opcode)?;
        let mut operands = Vec::with_capacity(forms.len());
        for &form in forms {
            operands.push(match form {
                Step(size) => {
                    let count = match size {
                        0 => low,
                        1 => body.u8().into(),
                        2 => body.u16().into(),
                        _ => body.u32().into(),
                    };
                    let distance = count.wrapping_mul(common.code_factor);
                    location = location.map(|from| from.wrapping_add(distance));
                    Operand::Step { distance, to: location }
                }
                SmallRegister => Operand::Register(low),
                Register => Operand::Register(body.uleb128()?),
                Offset => Operand::Offset(body.uleb128()? as i64),
                ScaledOffset => Operand::ScaledOffset((body.uleb128()? as i64).wrapping_mul(common.data_factor)),
                SignedScaledOffset => Operand::ScaledOffset(body.sleb128()?.wrapping_mul(common.data_factor)),
                Address => Operand::Address(*location.insert(body.address())),
                Expression => Operand::Expression(expression(block(&mut body)?)),
            });
        }
        program.push(Instruction { name, operands });
    }
    Some(program)
}

fn expression(mut fields: Fields) -> Vec<String> {
    let mut operations = Vec::new();
    while fields.left() > 0 {
        let mut start = fields;
        let Some(operation) = operation(&mut fields) else {
            let rest = (0..start.left()).map(|_| format!(" {:02x}", start.u8()));
            operations.push(format!("<decoding error>{}", rest.collect::<String>()));
            break;
        };
        operations.push(format!("DW_OP_{operation}"));
    }
    operations
}

fn operation(fields: &mut Fields) -> Option<String> {
    Some(match fields.u8() {
        0x08 => format!("const1u {:#x}", fields.u8()),
        0x09 => format!("const1s {:+}", fields.u8() as i8),
        0x0a => format!("const2u {:#x}", fields.u16()),
        0x0b => format!("const2s {:+}", fields.u16() as i16),
        0x0c => format!("const4u {:#x}", fields.u32()),
        0x0d => format!("const4s {:+}", fields.u32() as i32),
        0x10 => format!("constu {:#x}", fields.uleb128()?),
        0x11 => format!("consts {:+}", fields.sleb128()?),
        0x23 => format!("plus_uconst {:#x}", fields.uleb128()?),
        opcode @ 0x30..=0x4f => format!("lit{}", opcode - 0x30),
        opcode @ 0x50..=0x6f => format!("reg{}", opcode - 0x50),
        opcode @ 0x70..=0x8f => format!("breg{} {:+}", opcode - 0x70, fields.sleb128()?),
        0x90 => format!("regx {:#x}", fields.uleb128()?),
        0x92 => format!("bregx {:#x} {:+}", fields.uleb128()?, fields.sleb128()?),
        0x93 => format!("piece {:#x}", fields.uleb128()?),
        0x94 => format!("deref_size {:#x}", fields.u8()),
        0x9d => format!("bit_piece {:#x} {:#x}", fields.uleb128()?, fields.uleb128()?),
        0xe9 if fields.u8() == 2 => "LLVM_user DW_OP_LLVM_form_aspace_address".to_owned(),
        opcode => PLAIN_OPERATIONS.iter().find(|row| row.0 == opcode)?.1.to_owned(),
    })
}

/// The content of `.eh_frame_hdr`.
#[derive(Clone, Debug)]
pub struct Index {
    pub version: u8,
    /// Those of `frames_address`, of the count and of the rows.
    pub encodings: [u8; 3],
    pub frames_address: u64,
    /// The address of each function, and that of its entry.
    pub rows: Vec<[u64; 2]>,
}

impl Index {
    /// Reads the index that is loaded at `address`.
    pub fn parse(bytes: &[u8], address: u64, encoding: Encoding) -> Result<Self> {
        Self::read(encoding.fields(bytes), address)
            .ok_or_else(|| error!("the .eh_frame_hdr at address {address:#x} cannot be read"))
    }

    fn read(mut fields: Fields, address: u64) -> Option<Self> {
        let (version, encodings) = (fields.u8(), fields.bytes::<3>());
        let frames_address = pointer(&mut fields, encodings[0], address.wrapping_add(4))?;
        let count = pointer(&mut fields, encodings[1], 0).filter(|&count| count <= fields.left() as u64)?;
        let mut rows = Vec::new();
        for _ in 0..count {
            let function = pointer(&mut fields, encodings[2], address)?;
            let entry = pointer(&mut fields, encodings[2], address)?;
            rows.push([function, entry]);
        }
        Some(Self { version, encodings, frames_address, rows })
    }
}
