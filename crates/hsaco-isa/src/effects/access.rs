//! One use of a register, and a list of them that needs no allocation.

use hsaco_table::VCC;

use crate::image::MOST_PARTS;
use crate::register::EXEC;
use crate::{File, Register};

/// Something that holds a wave's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// VCC, EXEC and M0 are among these, as they are when an operand names them.
    Register(Register),
    Scc,
    /// A register that `hwreg(…)` names, by its number there.
    Hardware(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    /// A write that may keep some old bits or lanes. It needs no old value, but ends the life of none.
    PartialWrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterHalf {
    Low,
    High,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub location: Location,
    pub kind: AccessKind,
    /// The 16 bits that it is confined to, where that is known.
    pub half: Option<RegisterHalf>,
    /// Which of the instruction's [`arguments`](crate::Instruction::arguments) it stems from, if any does.
    pub argument: Option<u8>,
    /// Whether an index is added to the register's number at run time, so that it may be any of its file.
    pub is_indexed: bool,
}

impl Location {
    pub const MODE: Self = Self::Hardware(1);

    /// Whether it is VCC or a half of it.
    pub fn is_vcc(self) -> bool {
        self.is_in_pair(VCC)
    }

    /// Whether it is EXEC or a half of it.
    pub fn is_exec(self) -> bool {
        self.is_in_pair(EXEC)
    }

    /// M0 has one of two codes, and `null`, which has the other, is never accessed.
    pub fn is_m0(self) -> bool {
        self.is_in_pair(124)
    }

    fn is_in_pair(self, first: u16) -> bool {
        matches!(self, Self::Register(register) if register.overlaps(Register { file: File::Named, first, count: 2 }))
    }

    pub(super) fn named(code: u16, count: u8) -> Self {
        Self::Register(Register { file: File::Named, first: code, count })
    }
}

impl Access {
    #[inline]
    pub fn is_implicit(&self) -> bool {
        self.argument.is_none()
    }

    /// Whether it writes, in whole or in part.
    #[inline]
    pub fn is_write(&self) -> bool {
        self.kind != AccessKind::Read
    }

    #[inline]
    pub(super) fn implicit(location: Location, kind: AccessKind) -> Self {
        Self { location, kind, half: None, argument: None, is_indexed: false }
    }
}

/// An image instruction has the most: its address, three for its data, two descriptors and EXEC.
const CAPACITY: usize = MOST_PARTS + 8;

/// The accesses of one instruction. It derefs to a slice.
#[derive(Clone, Copy)]
pub struct Accesses {
    items: [Access; CAPACITY],
    length: usize,
}

impl Accesses {
    pub(super) fn new() -> Self {
        Self { items: [Access::implicit(Location::Scc, AccessKind::Read); CAPACITY], length: 0 }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, access: Access) {
        match access.location {
            Location::Register(tuple) if tuple.runs_into_vcc() => self.push_in_two(tuple, access),
            _ => self.push_whole(access),
        }
    }

    #[cold]
    fn push_in_two(&mut self, tuple: Register, access: Access) {
        let count = (VCC - tuple.first) as u8;
        self.push_whole(Access { location: Location::Register(Register { count, ..tuple }), ..access });
        self.push_whole(Access { location: Location::named(VCC, tuple.count - count), ..access });
    }

    #[inline(always)]
    fn push_whole(&mut self, access: Access) {
        self.items[self.length] = access;
        self.length += 1;
    }
}

impl std::ops::Deref for Accesses {
    type Target = [Access];

    #[inline]
    fn deref(&self) -> &[Access] {
        &self.items[..self.length]
    }
}

impl IntoIterator for Accesses {
    type Item = Access;
    type IntoIter = std::iter::Take<std::array::IntoIter<Access, CAPACITY>>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.into_iter().take(self.length)
    }
}
