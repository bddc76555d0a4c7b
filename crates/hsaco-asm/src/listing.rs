//! The source again as text, the way `llvm-mc` prints it.

use std::fmt::{self, Display, Write as _};
use std::io::Write as _;

use hsaco_isa::{Encoding, FixupKind, Instruction, Isa};

/// How a listing looks.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub show_encoding: bool,
    pub comment_column: usize,
    pub preserve_comments: bool,
}

pub struct Listing {
    pub text: Vec<u8>,
    pub style: Style,
    /// Whether it has its `.amdgcn_target`.
    pub(crate) names_target: bool,
}

/// Appends to the parser's listing, if it makes one.
macro_rules! list {
    ($parser:expr, $($text:tt)*) => {
        if let Some(listing) = &mut $parser.listing {
            listing.add(format_args!($($text)*));
        }
    };
}
pub(crate) use list;

impl Listing {
    pub fn new(style: Style) -> Self {
        Self { text: Vec::new(), style, names_target: false }
    }

    #[inline(never)]
    pub(crate) fn add(&mut self, text: fmt::Arguments) {
        // A vector takes every write.
        let _ = self.text.write_fmt(text);
    }

    /// Ends the current line with a comment in its column.
    pub(crate) fn comment(&mut self, text: impl Display) {
        self.start_comment();
        self.add(format_args!("{text}\n"));
    }

    fn start_comment(&mut self) {
        let start = memchr::memrchr(b'\n', &self.text).map_or(0, |newline| newline + 1);
        // LLVM counts a tab at a tab stop, such as the first, as no column at all.
        let advance = |column: usize, &byte| if byte == b'\t' { column.next_multiple_of(8) } else { column + 1 };
        let column = self.text[start..].iter().fold(0, advance);
        self.text.resize(self.text.len() + self.style.comment_column.saturating_sub(column).max(1), b' ');
        self.text.extend_from_slice(b"; ");
    }

    /// Keeps a comment of the source: after its statement's last line, or on a line of its own.
    pub(crate) fn preserve(&mut self, comment: &[u8], after_statement: bool) {
        if after_statement {
            self.text.pop();
        }
        let body = comment.strip_prefix(b"//").unwrap_or(&comment[1..]);
        self.text.extend([b"\t;", body, b"\n"].concat());
    }

    /// Appends the line of an instruction that was decoded.
    pub fn instruction(&mut self, isa: &Isa, instruction: &Instruction) {
        self.text.push(b'\t');
        isa.print(instruction, &mut self.text, &|_, _| {});
        self.end_instruction(&isa.encode(instruction), &|_, _| {}, &|_| false);
    }

    /// Ends an instruction's line. `deferred` appends an expression, and `relative` tells how it is relocated.
    pub(crate) fn end_instruction(
        &mut self,
        encoding: &Encoding,
        deferred: &dyn Fn(u32, &mut Vec<u8>),
        relative: &dyn Fn(u32) -> bool,
    ) {
        if !self.style.show_encoding {
            return self.text.push(b'\n');
        }
        let open = encoding
            .fixup()
            .map_or(0..0, |fixup| usize::from(fixup.offset)..usize::from(fixup.offset + fixup_size(fixup.kind)));
        self.start_comment();
        self.text.extend_from_slice(b"encoding: [");
        for (index, byte) in encoding.bytes().iter().enumerate() {
            let digit = |value: u8| b"0123456789abcdef"[usize::from(value & 15)];
            match open.contains(&index) {
                true => self.text.extend_from_slice(b"A,"),
                false => self.text.extend_from_slice(&[b'0', b'x', digit(byte >> 4), digit(*byte), b',']),
            }
        }
        self.text.pop();
        self.text.extend_from_slice(b"]\n");
        let Some(fixup) = encoding.fixup() else { return };
        self.start_comment();
        self.add(format_args!("  fixup A - offset: {}, value: ", fixup.offset));
        deferred(fixup.expression, &mut self.text);
        match (fixup.kind, relative(fixup.expression)) {
            (FixupKind::Branch, _) => self.add(format_args!(", kind: fixup_si_sopp_br\n")),
            (kind, true) => self.add(format_args!(", kind: FK_PCRel_{}\n", fixup_size(kind))),
            (kind, false) => self.add(format_args!(", kind: FK_Data_{}\n", fixup_size(kind))),
        }
    }

    pub(crate) fn bytes(&mut self, bytes: &[u8]) {
        match bytes {
            [] => {}
            [byte] => self.add(format_args!("\t.byte\t{byte}\n")),
            [text @ .., 0] => self.add(format_args!("\t.asciz\t{}\n", Quoted(text))),
            _ => self.add(format_args!("\t.ascii\t{}\n", Quoted(bytes))),
        }
    }
}

pub(crate) fn fixup_size(kind: FixupKind) -> u8 {
    match kind {
        FixupKind::Branch => 2,
        FixupKind::Literal32 => 4,
        FixupKind::Literal64 => 8,
    }
}

/// Bytes as a string of the assembly language.
pub(crate) struct Quoted<'a>(pub &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_char('"')?;
        for &byte in self.0 {
            match byte {
                b'"' | b'\\' => write!(f, "\\{}", char::from(byte)),
                b' '..=b'~' => f.write_char(byte.into()),
                8 => f.write_str("\\b"),
                12 => f.write_str("\\f"),
                b'\n' | b'\r' | b'\t' => byte.escape_ascii().fmt(f),
                _ => write!(f, "\\{byte:03o}"),
            }?;
        }
        f.write_char('"')
    }
}
