//! A message, its operation and its stream: `sendmsg(MSG_GS, GS_OP_EMIT, 0)`.

use hsaco_table::Dialect;
use hsaco_table::Set::{self, *};

use super::{Entry, name_of, value_of};
use crate::Isa;
use crate::parse::{Cursor, Parse};
use crate::print::Text;

#[rustfmt::skip]
const MESSAGES: &[Entry] = &[
    Entry("MSG_INTERRUPT",                     1,   Set::FIRST,    Set::LAST),
    Entry("MSG_GS",                            2,   Set::FIRST,    Gfx1030),
    Entry("MSG_HS_TESSFACTOR",                 2,   Gfx1100,       Set::LAST),
    Entry("MSG_GS_DONE",                       3,   Set::FIRST,    Gfx1030),
    Entry("MSG_DEALLOC_VGPRS",                 3,   Gfx1100,       Set::LAST),
    Entry("MSG_SAVEWAVE",                      4,   Gfx801,        Gfx1030),
    Entry("MSG_STALL_WAVE_GEN",                5,   Gfx9Generic,   Gfx1170),
    Entry("MSG_HALT_WAVES",                    6,   Gfx9Generic,   Gfx1170),
    Entry("MSG_ORDERED_PS_DONE",               7,   Gfx9Generic,   Gfx1030),
    Entry("MSG_EARLY_PRIM_DEALLOC",            8,   Gfx9Generic,   Gfx1030),
    Entry("MSG_GS_ALLOC_REQ",                  9,   Gfx9Generic,   Set::LAST),
    Entry("MSG_GET_DOORBELL",                  10,  Gfx9Generic,   Gfx1030),
    Entry("MSG_GET_DDID",                      11,  Gfx1010,       Gfx1030),
    Entry("MSG_SYSMSG",                        15,  Set::FIRST,    Set::LAST),
    Entry("MSG_RTN_GET_DOORBELL",              128, Gfx1100,       Set::LAST),
    Entry("MSG_RTN_GET_DDID",                  129, Gfx1100,       Set::LAST),
    Entry("MSG_RTN_GET_TMA",                   130, Gfx1100,       Set::LAST),
    Entry("MSG_RTN_GET_REALTIME",              131, Gfx1100,       Set::LAST),
    Entry("MSG_RTN_SAVE_WAVE",                 132, Gfx1100,       Set::LAST),
    Entry("MSG_RTN_GET_TBA",                   133, Gfx1100,       Set::LAST),
    Entry("MSG_RTN_GET_TBA_TO_PC",             134, Gfx1100,       Set::LAST),
    Entry("MSG_RTN_GET_SE_AID_ID",             135, Gfx1200,       Set::LAST),
    Entry("MSG_RTN_GET_CLUSTER_BARRIER_STATE", 136, Gfx125Generic, Set::LAST),
];

/// The messages that only one dialect names.
fn own_messages(dialect: Dialect) -> &'static [Entry] {
    match dialect {
        Dialect::Llvm22 => &[Entry("MSG_SAVEWAVE_HAS_TDM", 10, Gfx1250, Gfx1251)],
        Dialect::Llvm23 => &[Entry("MSG_RTN_SAVE_WAVE_HAS_TDM", 152, Gfx125Generic, Set::LAST)],
    }
}

fn message_named(name: &[u8], isa: &Isa) -> Option<Option<u32>> {
    let dialects = Dialect::ALL.into_iter().filter(|&dialect| isa.is_lenient() || dialect == isa.mode().dialect());
    [MESSAGES].into_iter().chain(dialects.map(own_messages)).find_map(|messages| value_of(messages, name, isa.set()))
}

#[rustfmt::skip]
const GEOMETRY_OPERATIONS: &[Entry] = &[
    Entry("GS_OP_NOP",      0,   Set::FIRST,    Set::LAST),
    Entry("GS_OP_CUT",      1,   Set::FIRST,    Set::LAST),
    Entry("GS_OP_EMIT",     2,   Set::FIRST,    Set::LAST),
    Entry("GS_OP_EMIT_CUT", 3,   Set::FIRST,    Set::LAST),
];

#[rustfmt::skip]
const SYSTEM_OPERATIONS: &[Entry] = &[
    Entry("SYSMSG_OP_ECC_ERR_INTERRUPT", 1,   Set::FIRST,    Set::LAST),
    Entry("SYSMSG_OP_REG_RD",            2,   Set::FIRST,    Set::LAST),
    Entry("SYSMSG_OP_HOST_TRAP_ACK",     3,   Set::FIRST,    Gfx810),
    Entry("SYSMSG_OP_TTRACE_PC",         4,   Set::FIRST,    Set::LAST),
];

/// The operations of a message; empty if it takes none.
fn operations(message: u32, set: Set) -> &'static [Entry] {
    match name_of(MESSAGES, message, set) {
        Some("MSG_GS") => &GEOMETRY_OPERATIONS[1..],
        Some("MSG_GS_DONE") => GEOMETRY_OPERATIONS,
        Some("MSG_SYSMSG") => SYSTEM_OPERATIONS,
        _ => &[],
    }
}

fn takes_stream(message: u32, operation: u32, set: Set) -> bool {
    operation != 0 && name_of(operations(message, set), operation, set).is_some_and(|name| name.starts_with("GS_"))
}

/// From gfx11 on, the message takes the bits that the operation had.
fn largest_message(set: Set) -> u32 {
    if set >= Gfx1100 { 255 } else { 15 }
}

pub fn print(value: u32, set: Set, dialect: Dialect, out: &mut Vec<u8>) {
    let message = value & largest_message(set);
    let (operation, stream) = if set >= Gfx1100 { (0, 0) } else { (value >> 4 & 7, value >> 8 & 3) };
    let operation_name = name_of(operations(message, set), operation, set);
    let is_sound = (operation_name.is_some() || (operations(message, set).is_empty() && operation == 0))
        && (stream == 0 || takes_stream(message, operation, set));
    let name =
        name_of(MESSAGES, message, set).or_else(|| name_of(own_messages(dialect), message, set)).filter(|_| is_sound);
    if name.is_none() && value != message | operation << 4 | stream << 8 {
        return out.decimal(value.into());
    }
    out.text("sendmsg(");
    match name {
        Some(name) => {
            out.joined(", ", [name].into_iter().chain(operation_name), Vec::text);
            if takes_stream(message, operation, set) {
                out.text(", ");
                out.decimal(stream.into());
            }
        }
        None => out.joined(", ", [message, operation, stream], |out, number| out.decimal(number.into())),
    }
    out.push(b')');
}

pub fn parse(isa: &Isa, cursor: &mut Cursor) -> Parse<u32> {
    if !cursor.take_call("sendmsg") {
        return cursor.in_range(0, 0xffff, "expected sendmsg(…) or a number of 16 bits");
    }
    let (at, set) = (cursor.position(), isa.set());
    // A message given by name must make sense; one given by number must only fit.
    let named = cursor.take_name(|name| message_named(name, isa));
    let message = match named {
        Some(message) => message.ok_or(cursor.fault_at(at, "this processor has no such message"))?,
        None => cursor.in_range(0, largest_message(set).into(), "expected a message or its number")?,
    };
    let (mut operation, mut stream) = (None, None);
    if cursor.take(b',') {
        let known = if message == 15 {
            SYSTEM_OPERATIONS
        } else if matches!(message, 2 | 3) {
            GEOMETRY_OPERATIONS
        } else {
            &[]
        };
        let at = cursor.position();
        operation = Some(match cursor.take_name(|name| value_of(known, name, set)) {
            Some(operation) => operation.ok_or(cursor.fault_at(at, "this processor has no such operation"))?,
            None => cursor.in_range(0, 7, "expected an operation of this message, or a number from 0 to 7")?,
        });
        stream = cursor.take(b',').then(|| cursor.in_range(0, 3, "the stream must be from 0 to 3")).transpose()?;
    }
    cursor.expect(b')')?;
    let operations = operations(message, set);
    let cause = match operation {
        _ if named.is_none() => None,
        None if !operations.is_empty() => Some("this message needs an operation"),
        Some(operation) if name_of(operations, operation, set).is_none() => Some("this message has no such operation"),
        Some(operation) if stream.is_some() && !takes_stream(message, operation, set) => {
            Some("this operation takes no stream")
        }
        _ => None,
    };
    cause.map_or(Ok(message | operation.unwrap_or(0) << 4 | stream.unwrap_or(0) << 8), |cause| {
        Err(cursor.fault_at(at, cause))
    })
}
