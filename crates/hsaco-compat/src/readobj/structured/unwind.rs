//! `.eh_frame` and its index. LLVM has only text for these; JSON gets the same fields.

use hsaco_elf::unwind::{Entry, Index, Instruction, Kind, Operand};
use hsaco_elf::{Section, Segment};

use super::Scopes;
use crate::readobj::text::put;

/// Numbers here are in lower case, unlike all others.
fn hex(out: &mut Scopes, label: &str, number: u64) {
    if out.is_json() { out.number(label, number) } else { out.literal(label, format_args!("{number:#x}")) }
}

pub fn index(out: &mut Scopes, segment: &Segment, section: Option<&[u8]>, index: &Index) {
    out.object("EHFrameHeader", |out| {
        hex(out, "Address", segment.address);
        hex(out, "Offset", segment.offset);
        hex(out, "Size", segment.memory_size);
        if let Some(name) = section {
            out.string("Corresponding Section", name);
        }
        out.object("Header", |out| {
            out.number("version", index.version);
            for (label, encoding) in ["eh_frame_ptr_enc", "fde_count_enc", "table_enc"].iter().zip(index.encodings) {
                hex(out, label, encoding.into());
            }
            hex(out, "eh_frame_ptr", index.frames_address);
            out.number("fde_count", index.rows.len() as u64);
            for (number, [function, entry]) in index.rows.iter().enumerate() {
                out.object(&format!("entry {number}"), |out| {
                    hex(out, "initial_location", *function);
                    hex(out, "address", *entry);
                });
            }
        });
    });
}

pub fn frames(out: &mut Scopes, section: &Section, entries: &[Entry]) {
    if out.is_json() {
        return out.records(["EHFrame", ""], entries, |out, entry| {
            out.number("address", entry.address);
            fields(out, entry);
            out.lines("Program", entry.program.iter().map(instruction));
        });
    }
    put!(out.text, ".eh_frame section at offset {:#x} address {:#x}:", section.offset, section.address).end();
    for entry @ Entry { address, length, .. } in entries {
        match entry.kind {
            Kind::Common(_) => put!(out.text, "  [{address:#x}] CIE length={length}"),
            Kind::Function { common_address, .. } => {
                put!(out.text, "  [{address:#x}] FDE length={length} cie=[{common_address:#x}]")
            }
        }
        .end();
        out.indented(2, |out| fields(out, entry));
        out.text.raw("\n    Program:").end();
        for it in &entry.program {
            out.text.spaces(6).raw(instruction(it)).end();
        }
        out.text.end();
    }
}

fn fields(out: &mut Scopes, entry: &Entry) {
    match entry.kind {
        Kind::Common(ref common) => {
            out.number("version", common.version);
            out.string("augmentation", &common.augmentation);
            out.number("code_alignment_factor", common.code_factor);
            out.literal("data_alignment_factor", common.data_factor);
            out.number("return_address_register", common.return_register);
        }
        Kind::Function { start, size, .. } => {
            hex(out, "initial_location", start);
            out.string("address_range", format!("{size:#x} (end : {:#x})", start.wrapping_add(size)));
        }
    }
}

fn instruction(instruction: &Instruction) -> String {
    let operands = instruction.operands.iter().map(|operand| match operand {
        Operand::Step { distance, to: Some(to) } => format!(" {distance} to {to:#x}"),
        Operand::Step { distance, to: None } => format!(" {distance}"),
        Operand::Register(number) => format!(" reg{number}"),
        Operand::Offset(offset) => format!(" {offset:+}"),
        Operand::ScaledOffset(offset) => format!(" {offset}"),
        Operand::Address(address) => format!(" {address:x}"),
        Operand::Expression(operations) => format!(" {}", operations.join(", ")),
    });
    format!("DW_CFA_{}:{}", instruction.name, operands.collect::<String>())
}
