//! Follows a copy of the program counter along every path, until it is overwritten.

use foldhash::HashSet;
use hsaco_isa::{AccessKind, Argument, Arithmetic, Flow, Instruction, Location, Register};

use crate::addresses::{Constant, falls_through, only_goes_there};
use crate::{Address, Form, Part, Step, index_at};

/// How often each step may be passed, on average. A copy that is still live after that counts as lost.
const MOST_PASSES: usize = 64;

pub struct Tracker<'s> {
    steps: &'s [Step<'s>],
    steps_left: usize,
    /// The paths that are still to be walked, and those that have been begun.
    paths: Vec<(usize, Counter)>,
    begun: HashSet<(usize, Counter)>,
}

impl<'s> Tracker<'s> {
    pub fn new(steps: &'s [Step<'s>]) -> Self {
        Self { steps, steps_left: MOST_PASSES * steps.len(), paths: Vec::new(), begun: HashSet::default() }
    }

    /// Adds the addresses that are built from the copy that step `origin` puts into `pair`.
    pub fn follow(&mut self, origin: usize, pair: Register, found: &mut Vec<Address>) {
        let mut findings = Findings { unknown: Address::unknown(&self.steps[origin]), first: found.len(), found };
        self.paths.push((
            origin + 1,
            Counter { pair, holds: [true; 2], is_used: false, spills: [None; 2], sum: None, ready: None },
        ));
        while let Some((start, counter)) = self.paths.pop() {
            self.walk(start, counter, &mut findings);
        }
        if !self.begun.is_empty() {
            self.begun = HashSet::default();
        }
    }

    /// Walks up to the next branch.
    fn walk(&mut self, start: usize, mut counter: Counter, findings: &mut Findings) {
        for (index, step) in self.steps.iter().enumerate().skip(start) {
            let Some(steps_left) = self.steps_left.checked_sub(1) else { return findings.lose(None) };
            self.steps_left = steps_left;
            let Some(instruction) = &step.instruction else { continue };
            if !counter.pass(step, instruction, findings) {
                return;
            }
            match (instruction.flow(), step.target(0).and_then(|target| index_at(self.steps, target))) {
                (Flow::Jump, Some(target)) => return self.begin(target, counter),
                (Flow::ConditionalJump, Some(target)) => {
                    self.begin(target, counter);
                    return self.begin(index + 1, counter);
                }
                (Flow::End | Flow::Illegal, _) => return,
                _ if !falls_through(instruction) => break,
                _ => {}
            }
        }
        // It leaves for code that is not seen here.
        if counter.sum.is_some() || !counter.is_used {
            findings.lose(counter.sum);
        }
    }

    fn begin(&mut self, start: usize, counter: Counter) {
        if self.begun.insert((start, counter)) {
            self.paths.push((start, counter));
        }
    }
}

/// The addresses of one copy, each once.
struct Findings<'f> {
    unknown: Address,
    found: &'f mut Vec<Address>,
    first: usize,
}

impl Findings<'_> {
    fn complete(&mut self, sum: Sum, high: Option<Part>) {
        let (parts, low_half) = ([Some(sum.part), high], Some(sum.low_half));
        self.add(Address { parts, distance: sum.distance, is_complete: true, low_half, ..self.unknown.clone() });
    }

    fn lose(&mut self, sum: Option<Sum>) {
        let (part, distance) = (sum.map(|sum| sum.part), sum.map_or(0, |sum| sum.distance));
        self.add(Address { parts: [part, None], distance, ..self.unknown.clone() });
    }

    fn add(&mut self, address: Address) {
        /// The arms of one branch come to the same address soon after each other.
        const RECENT: usize = 8;
        let mut recent = self.found[self.first..].iter().rev().take(RECENT);
        if !recent.any(|other| (other.parts, other.is_complete) == (address.parts, address.is_complete)) {
            self.found.push(address);
        }
    }
}

/// What one path has made of a copy so far.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Counter {
    pair: Register,
    /// Whether each half of the pair is still that of the program counter.
    holds: [bool; 2],
    is_used: bool,
    /// The VGPR and the lane that each half has been spilled to.
    spills: [Option<(Register, u64)>; 2],
    /// An address that lacks only its high half.
    sum: Option<Sum>,
    /// A distance that is ready in a register of its own.
    ready: Option<(Register, Part, i64)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Sum {
    part: Part,
    distance: i64,
    low_half: (usize, Register),
}

impl Counter {
    /// False once the copy is gone, or lost.
    fn pass(&mut self, step: &Step, instruction: &Instruction, findings: &mut Findings) -> bool {
        let operation = instruction.arithmetic();
        // gfx12 gives only 48 bits, whose sign the code extends.
        if operation == Some(Arithmetic::SignExtend16)
            && instruction.arguments().all(|argument| argument == Argument::Register(self.half(1)))
        {
            return true;
        }
        if operation.is_some_and(|operation| self.prepare_distance(operation, step, instruction)) {
            return true;
        }
        if operation.is_some_and(|operation| self.spill_or_reload(operation, instruction, findings)) {
            return true;
        }
        if (0..2).any(|half| self.holds[half] && reads(instruction, self.half(half))) {
            let is_step = operation.is_some_and(|operation| self.add(operation, step, instruction, findings).is_some());
            if !is_step && !only_goes_there(instruction) {
                findings.lose(self.sum);
                return false;
            }
            self.is_used = true;
        }
        self.holds = [0, 1].map(|half| self.holds[half] && !overwrites(instruction, self.half(half)));
        self.ready = self.ready.filter(|&(register, ..)| !overwrites(instruction, register));
        if self.sum.is_some() && !self.holds[1] {
            findings.lose(self.sum.take());
        }
        self.holds != [false; 2] || self.spills != [None; 2]
    }

    /// Follows a copy that has served as it is, and is parked in the lanes of a VGPR to serve again.
    fn spill_or_reload(&mut self, operation: Arithmetic, instruction: &Instruction, findings: &mut Findings) -> bool {
        let mut arguments = instruction.arguments();
        let (Some(Argument::Register(to)), Some(from), Some(Argument::Inline(lane))) =
            (arguments.next(), arguments.next(), arguments.next())
        else {
            return false;
        };
        for half in 0..2 {
            match (operation, from) {
                (Arithmetic::WriteLane, Argument::Register(from))
                    if self.is_used
                        && self.holds[half]
                        && from == self.half(half)
                        && self.spills[half].is_none_or(|it| it == (to, lane)) =>
                {
                    self.spills[half] = Some((to, lane));
                    return true;
                }
                (Arithmetic::WriteLane, _) if self.spills[half] == Some((to, lane)) => self.spills[half] = None,
                (Arithmetic::ReadLane, Argument::Register(from)) if self.spills[half] == Some((from, lane)) => {
                    let pair = Register { first: to.first.saturating_sub(half as u16), ..self.pair };
                    if pair != self.pair && self.holds != [false; 2] {
                        // Only one pair is followed.
                        findings.lose(None);
                    }
                    (self.pair, self.holds[half]) = (pair, true);
                    return true;
                }
                _ => {}
            }
        }
        false
    }

    /// Takes a step towards an address; `None` if the instruction is none.
    fn add(
        &mut self,
        operation: Arithmetic,
        step: &Step,
        instruction: &Instruction,
        findings: &mut Findings,
    ) -> Option<()> {
        use Arithmetic::*;

        let Some(Argument::Register(result)) = instruction.arguments().next() else { return None };
        let source = match operation {
            Add64 | Subtract64 if self.holds == [true; 2] => self.pair,
            Add | Subtract if self.holds[0] && self.sum.is_none() => self.half(0),
            AddWithCarry | SubtractWithBorrow if self.holds[1] => self.half(1),
            _ => return None,
        };
        let other = other_source(instruction, operation, source)?;
        let low_half = (step.offset, result);
        if let Some((register, part, distance)) = self.ready
            && other == Argument::Register(register)
            && matches!(operation, Add | Subtract)
        {
            self.sum = Some(Sum { part, distance, low_half });
            return Some(());
        }
        let constant = Constant::first(step, instruction)?;
        let (low, high) = (i64::from(constant.bits as i32), (constant.bits as i64) << 32);
        let (form, distance) = match (operation, self.sum.map(|sum| (sum.part.form, sum.distance))) {
            (Add64, _) => (Form::Whole, constant.wide()),
            (Subtract64, _) => (Form::NegatedWhole, constant.wide().wrapping_neg()),
            (Add, _) => (Form::Low, low),
            (Subtract, _) => (Form::NegatedLow, -low),
            (AddWithCarry, Some((Form::Low, low))) => (Form::High, high | i64::from(low as u32)),
            (SubtractWithBorrow, Some((Form::NegatedLow, low))) => {
                (Form::NegatedHigh, (high | i64::from(-low as u32)).wrapping_neg())
            }
            (_, Some((Form::Less(_), _))) if !constant.is_literal => {
                findings.complete(self.sum.take()?, None);
                return Some(());
            }
            _ => return None,
        };
        let part = constant.part(form);
        match operation {
            Add | Subtract => self.sum = Some(Sum { part, distance, low_half }),
            Add64 | Subtract64 => findings.complete(Sum { part, distance, low_half }, None),
            _ => findings.complete(Sum { distance, ..self.sum.take()? }, Some(part)),
        }
        Some(())
    }

    /// Notes the sum of a literal and an inline constant, which may turn out to be the distance. Tensile writes
    /// branches so, and subtracts the absolute value to go back.
    fn prepare_distance(&mut self, operation: Arithmetic, step: &Step, instruction: &Instruction) -> bool {
        if operation == Arithmetic::Absolute {
            return self
                .ready
                .is_some_and(|(register, ..)| instruction.arguments().all(|it| it == Argument::Register(register)));
        }
        let literal = Constant::all(step, instruction).find(|constant| constant.is_literal);
        let inline = Constant::all(step, instruction).find(|constant| !constant.is_literal);
        match (operation, instruction.arguments().next(), literal, inline) {
            (Arithmetic::AddSigned, Some(Argument::Register(register)), Some(literal), Some(inline))
                if !register.overlaps(self.pair) =>
            {
                let more = inline.bits as i32;
                self.ready =
                    Some((register, literal.part(Form::Less(more)), (literal.bits as i32).wrapping_add(more).into()));
                true
            }
            _ => false,
        }
    }

    fn half(&self, half: usize) -> Register {
        Register { first: self.pair.first + half as u16, count: 1, ..self.pair }
    }
}

/// What is added to `register`, or subtracted from it.
fn other_source(instruction: &Instruction, operation: Arithmetic, register: Register) -> Option<Argument> {
    let subtracts = matches!(operation, Arithmetic::Subtract | Arithmetic::SubtractWithBorrow | Arithmetic::Subtract64);
    let mut sources = instruction.arguments().skip(1);
    match (sources.next()?, sources.next()?) {
        (first, second) if first == Argument::Register(register) => Some(second),
        (first, second) if second == Argument::Register(register) && !subtracts => Some(first),
        _ => None,
    }
}

pub fn reads(instruction: &Instruction, register: Register) -> bool {
    accesses(instruction, AccessKind::Read, register)
}

fn overwrites(instruction: &Instruction, register: Register) -> bool {
    accesses(instruction, AccessKind::Write, register)
}

fn accesses(instruction: &Instruction, kind: AccessKind, register: Register) -> bool {
    let accesses = instruction.accesses();
    accesses
        .iter()
        .any(|it| it.kind == kind && matches!(it.location, Location::Register(other) if other.overlaps(register)))
}
