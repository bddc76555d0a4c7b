//! Lines that start with `#`: comments to an assembler, but directives to the C preprocessor.

use hsaco_lex::{Cursor, Result, SourceLoc, shown};

use super::Parser;

const DIRECTIVES: [&str; 12] =
    ["if", "ifdef", "ifndef", "elif", "else", "endif", "define", "undef", "include", "error", "warning", "pragma"];

/// Which directives of the C preprocessor stop the assembler, which has none and would misread the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preprocessor {
    /// None, as in `llvm-mc`.
    Ignored,
    /// Only `#endif`. A comment may well start with "if" or "include".
    Unexpected,
    Expected,
}

impl Preprocessor {
    /// Compilers preprocess a file whose name ends in a capital S.
    pub fn for_file(name: &str) -> Self {
        if name.ends_with(".S") { Self::Expected } else { Self::Unexpected }
    }

    fn refuses(self, word: &[u8]) -> bool {
        match self {
            Self::Ignored => false,
            Self::Unexpected => word == b"endif",
            Self::Expected => DIRECTIVES.iter().any(|directive| directive.as_bytes() == word),
        }
    }
}

impl Parser<'_> {
    /// A comment, or a preprocessor's note of where the next line came from.
    pub(super) fn hash_line(&mut self, cursor: &mut Cursor) -> Result {
        let line = cursor.rest_of_line();
        let mut rest = Cursor::new(&line[1..], SourceLoc::default());
        if let Some(word) = rest.word() {
            if self.preprocessor.refuses(word) {
                let message = format!("'#{}' is for the C preprocessor, which hsaco does not run", shown(word));
                let mut fault = self.fatal(cursor.at, message);
                let name = self.sources.main_name();
                fault.help = Some(format!("assemble what this prints: cpp -undef -x assembler-with-cpp {name}"));
                return Err(fault);
            }
        } else if let (Some(Ok(number)), Ok(name)) = (rest.small_decimal().map(u32::try_from), rest.raw_string()) {
            self.sources.renumber(cursor.place(cursor.at), number, name);
            cursor.at += line.len();
            return Ok(());
        }
        if let Some(listing) = self.listing.as_mut().filter(|listing| listing.style.preserve_comments) {
            listing.preserve(line, false);
        }
        cursor.at += line.len();
        Ok(())
    }
}
