//! Data for an x86-64 host. HIP builds put a bundle into a host object with a few lines around an `.incbin`.

use hsaco_lex::{Cursor, Result, SourceLoc, fault, shown};
use object::elf;

use super::parse::Parser;

pub const ONLY_DATA: &str = "for a host, only data can be assembled";

/// The text in the GPU's punctuation. On x86, `#` starts a comment anywhere and `;` parts statements.
pub fn respell(source: &[u8]) -> Vec<u8> {
    let mut text = source.to_vec();
    let mut cursor = Cursor::new(source, SourceLoc::default());
    while !cursor.is_done() {
        let start = cursor.at;
        match (cursor.ahead(0), cursor.ahead(1)) {
            (b'"' | b'\'', _) => cursor.skip_quoted(),
            _ if cursor.skip_block_comment() => {}
            (b'#', _) | (b'/', b'/') => {
                cursor.at += cursor.rest_of_line().len();
                // One at the start of a line is a comment already, and may be a preprocessor's line number.
                if start > 0 && source[start - 1] != b'\n' {
                    text[start..cursor.at].fill(b' ');
                }
            }
            // It ends a statement, but is not counted as a line.
            (b';', _) => (text[start], cursor.at) = (b'\r', start + 1),
            _ => cursor.at += 1,
        }
    }
    text
}

pub fn relocation_type(size: u8, relative: bool) -> u32 {
    let absolute = [elf::R_X86_64_8, elf::R_X86_64_16, elf::R_X86_64_32, elf::R_X86_64_64];
    let from_here = [elf::R_X86_64_PC8, elf::R_X86_64_PC16, elf::R_X86_64_PC32, elf::R_X86_64_PC64];
    (if relative { from_here } else { absolute })[size.ilog2() as usize]
}

impl Parser<'_> {
    /// Runs a directive that does not mean for a host what it means for a GPU, if `name` is one.
    pub fn host_directive(&mut self, name: &[u8], cursor: &mut Cursor, at: usize) -> Option<Result> {
        if name == b".word" {
            return Some(self.integers(cursor, 2));
        }
        if matches!(name, b".file" | b".loc" | b".reloc") || name.starts_with(b".amd") || name.starts_with(b".cfi_") {
            return Some(Err(fault(at, format!("{ONLY_DATA}, so '{}' cannot be used", shown(name)))));
        }
        None
    }
}
