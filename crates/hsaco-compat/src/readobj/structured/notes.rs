//! Notes.

use super::Scopes;
use crate::readobj::view::{NoteContent, NoteGroup, NoteRow, UNREADABLE, write_metadata};

pub fn group(out: &mut Scopes, group: &NoteGroup) {
    out.string("Name", group.name.unwrap_or(UNREADABLE));
    out.hex("Offset", group.offset);
    out.hex("Size", group.size);
    out.records(["Notes", ""], &group.notes, note);
}

fn note(out: &mut Scopes, note: &NoteRow) {
    out.string("Owner", note.owner);
    out.hex("Data size", note.size as u64);
    out.string("Type", note.kind_name.map_or_else(|| format!("Unknown ({:#010x})", note.kind), str::to_owned));
    match &note.content {
        NoteContent::Bytes([]) => {}
        NoteContent::Bytes(bytes) => out.bytes("Description data", bytes),
        NoteContent::Amd(title, text) => out.string(title, text),
        NoteContent::Metadata { document, is_valid } if out.is_json() => {
            let mut text = Vec::new();
            // The document has been checked, and a vector takes any write.
            let _ = write_metadata(document, *is_valid, &mut text);
            out.string("AMDGPU Metadata", text);
        }
        NoteContent::Metadata { document, is_valid } => {
            out.key("AMDGPU Metadata").stream(|out| write_metadata(document, *is_valid, out));
            out.text.end();
        }
        NoteContent::Fields(fields) => {
            for (label, value) in fields {
                out.string(label, value);
            }
        }
        NoteContent::Properties(properties) => out.lines("Property", properties),
    }
}
