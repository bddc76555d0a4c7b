//! Finds the addresses in code: the targets of branches, and the constants that are added to the program counter.

use hsaco_isa::{Argument, Instruction, Register};

use super::image::Image;
use super::pieces::{Content, Piece};
use crate::asm::unused;
use crate::disasm::steps;

pub const LOST: &str = "this computed address could not be recovered, so it will be wrong if code or data moves";

#[derive(Default)]
pub struct Trace {
    /// By address.
    pub references: Vec<Reference>,
    /// The instructions whose address is not among them, in order.
    pub lost: Vec<u64>,
    /// Whether the first instruction with a source that it does not read has the constant 0 there.
    pub zeroes_unused: Option<bool>,
}

/// An instruction that holds the distance from `base` to `target`, or a part of it.
#[derive(Clone, Copy)]
pub struct Reference {
    pub address: u64,
    pub base: u64,
    pub target: u64,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Branch,
    Low,
    High,
    Whole,
    /// The distance with its sign turned, to be subtracted.
    Backwards,
    /// The distance less a constant that is added to it, in 32 bits.
    Less(i32),
}

impl Form {
    /// Whether the assembler works it out, which it can only within a section and for a local symbol.
    pub fn is_local(self) -> bool {
        !matches!(self, Self::Low | Self::High | Self::Whole)
    }
}

/// What an instruction does with an address.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    ReadPc,
    AddToPc,
    ExtendSign,
    AddLow,
    AddHigh,
    SubtractLow,
    SubtractHigh,
    AddWhole,
    /// Makes a distance in a register of its own, as Tensile's long branches do.
    AddSigned,
    TakeAbsolute,
    Jump,
}

fn role(instruction: &Instruction) -> Option<Role> {
    Some(match instruction.name() {
        "s_getpc_b64" | "s_get_pc_i64" => Role::ReadPc,
        "s_add_pc_i64" => Role::AddToPc,
        "s_sext_i32_i16" => Role::ExtendSign,
        "s_add_u32" | "s_add_co_u32" => Role::AddLow,
        "s_addc_u32" | "s_add_co_ci_u32" => Role::AddHigh,
        "s_sub_u32" | "s_sub_co_u32" => Role::SubtractLow,
        "s_subb_u32" | "s_sub_co_ci_u32" => Role::SubtractHigh,
        "s_add_nc_u64" => Role::AddWhole,
        "s_add_i32" | "s_add_co_i32" => Role::AddSigned,
        "s_abs_i32" => Role::TakeAbsolute,
        "s_branch" | "s_setpc_b64" | "s_set_pc_i64" | "s_endpgm" => Role::Jump,
        _ => return None,
    })
}

/// A copy of the program counter that is on its way to becoming an address.
struct Counter {
    /// Of the instruction that read it.
    address: u64,
    registers: Register,
    /// The instruction that changed its low half, and that one's literal.
    low: Option<(u64, Role, u32)>,
    /// A distance that is ready in a register.
    distance: Option<(Register, Reference)>,
}

enum Progress {
    Waiting,
    Found(Vec<Reference>),
    Lost,
}

pub fn trace(image: &Image, piece: &Piece) -> Trace {
    let (mut trace, mut counters) = (Trace::default(), Vec::<Counter>::new());
    let Content::Code { wave64, .. } = piece.content else { return trace };
    let isa = super::code::isa(image, wave64);
    for step in steps(&isa, piece.bytes, 0..piece.bytes.len()) {
        let Some(instruction) = &step.instruction else { continue };
        let (address, base) = (piece.range.start + step.offset as u64, piece.range.start + step.end() as u64);
        if let Some(target) = step.target(piece.range.start) {
            trace.add(image, piece, address, &[Reference { address, base, target, form: Form::Branch }]);
        }
        if trace.zeroes_unused.is_none() && step.bytes.len() > 4 {
            let plain = isa.encode(instruction);
            trace.zeroes_unused = (unused::zero_sources(&isa, plain.bytes()) != 0).then(|| plain.bytes() != step.bytes);
        }
        let role = role(instruction);
        counters.retain_mut(|counter| {
            match counter.follow(address, instruction, role) {
                Progress::Waiting => return true,
                Progress::Found(references) => trace.add(image, piece, counter.address, &references),
                Progress::Lost => trace.lost.push(counter.address),
            }
            false
        });
        match role.map(|role| (role, instruction.arguments().next())) {
            Some((Role::ReadPc, Some(Argument::Register(registers)))) => {
                counters.push(Counter { address, registers, low: None, distance: None });
            }
            Some((Role::AddToPc, Some(Argument::Literal(distance)))) => {
                let target = base.wrapping_add(signed(distance, instruction));
                trace.add(image, piece, address, &[Reference { address, base, target, form: Form::Whole }]);
            }
            Some((Role::AddToPc, _)) => trace.lost.push(address),
            _ => {}
        }
    }
    trace.lost.extend(counters.iter().map(|counter| counter.address));
    trace.lost.sort_unstable();
    trace.references.sort_by_key(|reference| reference.address);
    trace
}

/// The value of a 64-bit operand whose literal may have only 32 bits.
fn signed(literal: u64, instruction: &Instruction) -> u64 {
    if instruction.size() == 8 { literal as i32 as u64 } else { literal }
}

impl Trace {
    /// Takes the parts of one address, if it can have a label.
    fn add(&mut self, image: &Image, piece: &Piece, origin: u64, references: &[Reference]) {
        let area = &image.areas[piece.area];
        let has_label = |it: &Reference| match it.form {
            _ if (area.header.address..area.end()).contains(&it.target) => true,
            form if form.is_local() => image.area_near(it.target) == Some(piece.area),
            _ => image.area_near(it.target).is_some(),
        };
        if references.iter().all(has_label) { self.references.extend(references) } else { self.lost.push(origin) }
    }
}

impl Counter {
    fn follow(&mut self, address: u64, instruction: &Instruction, role: Option<Role>) -> Progress {
        let (base, whole) = (self.address + 4, self.registers);
        let [low, high] = [0, 1].map(|half| Register { first: whole.first + half, count: 1, ..whole });
        let sources = || instruction.arguments().skip(1);
        let reads = |register| sources().any(|source| source == Argument::Register(register));
        let names = |register: Register| {
            instruction.arguments().any(|it| matches!(it, Argument::Register(it) if it.overlaps(register)))
        };
        let literal = sources().find_map(|it| if let Argument::Literal(bits) = it { Some(bits) } else { None });
        let inline = sources().find_map(|it| if let Argument::Inline(bits) = it { Some(bits as i32) } else { None });
        let reference =
            |address, distance: u64, form| Reference { address, base, target: base.wrapping_add(distance), form };

        let uses_distance = |&(register, _): &(Register, Reference)| {
            reads(register) && (role == Some(Role::TakeAbsolute) || role == Some(Role::AddLow) && reads(low))
        };
        if let Some((_, found)) = self.distance.filter(uses_distance) {
            return Progress::Found(vec![found]);
        }
        match (role, self.low, literal, inline) {
            (Some(Role::AddWhole), None, Some(distance), _) if reads(whole) => {
                return Progress::Found(vec![reference(address, signed(distance, instruction), Form::Whole)]);
            }
            (Some(role @ (Role::AddLow | Role::SubtractLow)), None, Some(bits), _) if reads(low) => {
                self.low = Some((address, role, bits as u32));
            }
            (Some(Role::AddHigh), Some((first, Role::AddLow, bits)), Some(upper), _) if reads(high) => {
                let distance = upper << 32 | u64::from(bits);
                return Progress::Found(vec![
                    reference(first, distance, Form::Low),
                    reference(address, distance, Form::High),
                ]);
            }
            // An upper half without a literal is only the sign, which stays as long as the order of things does.
            (Some(Role::AddHigh), Some((first, Role::AddLow, bits)), _, Some(upper)) if reads(high) => {
                return Progress::Found(vec![reference(first, (upper as u64) << 32 | u64::from(bits), Form::Low)]);
            }
            (Some(Role::SubtractHigh), Some((first, Role::SubtractLow, bits)), _, Some(0)) if reads(high) => {
                return Progress::Found(vec![reference(first, u64::from(bits).wrapping_neg(), Form::Backwards)]);
            }
            (Some(Role::AddSigned), None, Some(bits), Some(more)) if !names(whole) => {
                if let Some(Argument::Register(register)) = instruction.arguments().next() {
                    let distance = (bits as i32).wrapping_add(more) as u64;
                    self.distance = Some((register, reference(address, distance, Form::Less(more))));
                }
            }
            (Some(Role::ExtendSign), ..) if reads(high) => {}
            (Some(Role::Jump), ..) => return Progress::Lost,
            _ if names(if self.low.is_some() { high } else { whole }) => return Progress::Lost,
            _ => {}
        }
        Progress::Waiting
    }
}
