//! Has other threads digest a large source while the parser reads it. The object is the same without them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::thread::Scope;

use hsaco_io::threads;
use hsaco_isa::Isa;
use hsaco_lex::Cursor;

use super::Parser;
use super::digest::{Digest, Digester};

/// A smaller source is read before another thread would be of use.
const LEAST_SOURCE: usize = 1 << 18;
/// A piece is this long, and the rest of a line.
const PIECE_SIZE: usize = 1 << 16;
/// With more, the parser could not keep up.
const MOST_HELPERS: usize = 3;

/// How many threads should help with a source of this size.
pub fn helpers_for(size: usize) -> usize {
    if size < LEAST_SOURCE || u32::try_from(size).is_err() {
        return 0;
    }
    (threads::allowed() - 1).min(MOST_HELPERS)
}

/// Hands out each piece of a source once, in order.
struct Pieces<'a> {
    source: &'a [u8],
    next: Mutex<usize>,
}

impl Pieces<'_> {
    fn take(&self) -> Option<Range<usize>> {
        let mut next = self.next.lock().ok()?;
        let least = self.source.len().min(*next + PIECE_SIZE);
        let end = memchr::memchr(b'\n', &self.source[least..]).map_or(self.source.len(), |at| least + at + 1);
        Some(std::mem::replace(&mut *next, end)..end).filter(|piece| !piece.is_empty())
    }
}

pub struct Ahead<'a> {
    pieces: Arc<Pieces<'a>>,
    finished: Receiver<Digest>,
    /// Those whose turn has not come, by their start.
    waiting: BTreeMap<usize, Digest>,
    digester: Digester<'a>,
    current: Digest,
    /// The number of its first line.
    first_line: u32,
    /// The first of its runs that the parser has not passed.
    next_run: usize,
}

impl<'a> Ahead<'a> {
    /// The threads end with the source, or when this is dropped.
    pub fn start<'scope>(scope: &'scope Scope<'scope, '_>, helpers: usize, isa: Isa, source: &'a [u8]) -> Self
    where
        'a: 'scope,
    {
        let pieces = Arc::new(Pieces { source, next: Mutex::new(0) });
        let (sender, finished) = mpsc::channel();
        for _ in 0..helpers {
            let (pieces, sender) = (Arc::clone(&pieces), sender.clone());
            // If the system refuses a thread, the parser's own does the work.
            let _refused = threads::spawn_in(scope, move || {
                let mut digester = Digester::new(isa, source);
                while let Some(piece) = pieces.take()
                    && sender.send(digester.digest(piece)).is_ok()
                {}
            });
        }
        let (waiting, digester, current) = (BTreeMap::new(), Digester::new(isa, source), Digest::default());
        Self { pieces, finished, waiting, digester, current, first_line: 1, next_run: 0 }
    }

    /// Moves to the next piece. While another thread has that, this one digests later ones.
    #[inline(never)]
    fn advance(&mut self) -> Option<()> {
        let next = loop {
            self.waiting.extend(self.finished.try_iter().map(|digest| (digest.piece.start, digest)));
            if let Some(next) = self.waiting.remove(&self.current.piece.end) {
                break next;
            }
            let digest = match self.pieces.take() {
                Some(piece) => self.digester.digest(piece),
                None => self.finished.recv().ok()?,
            };
            self.waiting.insert(digest.piece.start, digest);
        };
        self.first_line = self.first_line.wrapping_add(self.current.line_count);
        (self.current, self.next_run) = (next, 0);
        Some(())
    }

    /// The index of the current piece's run that starts at an offset in the source. Offsets must not go back.
    #[inline]
    fn run_at(&mut self, at: usize) -> Option<usize> {
        while at >= self.current.piece.end {
            self.advance()?;
        }
        let at = (at - self.current.piece.start) as u32;
        while self.current.runs.get(self.next_run)?.text.start < at {
            self.next_run += 1;
        }
        (self.current.runs[self.next_run].text.start == at).then_some(self.next_run)
    }
}

impl Parser<'_> {
    /// Whether nothing is wanted of a plain line but its bytes.
    pub(super) fn can_take_runs(&self) -> bool {
        self.listing.is_none() && self.instructions.is_none() && !self.describes_source && !self.unit.target.is_host
    }

    /// Takes the run that starts here, if one does, in place of reading its lines.
    #[inline]
    pub(super) fn take_run(&mut self, cursor: &mut Cursor) -> Option<()> {
        let ahead = self.ahead.as_mut().filter(|_| self.expansion.reads_source_as_it_is())?;
        let index = ahead.run_at(cursor.at)?;
        let Digest { piece, runs, bytes, .. } = &ahead.current;
        let run = &runs[index];
        if let Some(registers) = run.registers {
            self.registers.are_numbers(&self.unit).then_some(())?;
            self.registers.count(registers, &mut self.unit, cursor.at).ok()?;
        }
        if !run.bytes.is_empty() {
            self.unit.mark_line();
            self.unit.bytes().extend_from_slice(&bytes[run.bytes.start as usize..run.bytes.end as usize]);
        }
        cursor.jump_to_line(piece.start + run.text.end as usize, ahead.first_line.wrapping_add(run.end_line));
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use hsaco_isa::Processor;

    use super::*;
    use crate::{Job, Preprocessor, Product, Target};

    /// Plain lines, and others that look much like them.
    const SOUND: &str = "
        .loc 1 7 3
        ; only a comment
        v_add_f32 v1, v2, 1.5 ; and one after an instruction
        s_load_dwordx2 s[4:5], s[0:1], 0x10\r
        .byte 7 // another kind
        .short 300, 2
        .long 1 + 2
        .loc 1 9 1
        .ascii \"\"
        .asciz \"a;b\\n\"
        .byte 1\r.byte 2
        .p2align 2
    1:  v_mov_b32 v40, s30
        s_nop = 3
        v_mov_b32 v2, s_nop
        s_cbranch_execz 1b
        s_nop /* within */ 1
        /* s_endpgm
           s_endpgm
        */ s_nop 2
        .if 0
        v_mov_b32 v90, 0
        .endif
        .rept 2
        s_nop 3
        .endr
        .long .amdgcn.next_free_vgpr, .amdgcn.next_free_sgpr
        .set .amdgcn.next_free_vgpr, 0
";

    fn isa() -> Isa {
        Isa::new(Processor::named("gfx1030").unwrap())
    }

    /// The object and the diagnostics, for a source of several pieces with a line in its middle.
    fn assemble(middle: &str, helpers: usize) -> (Vec<u8>, Vec<String>) {
        let half = SOUND.repeat(3 * PIECE_SIZE / SOUND.len());
        let job = Job {
            target: Target::new("amdgcn-amd-amdhsa", isa()),
            definitions: &[],
            includes: &|name| Ok((name.into(), b"s_nop 5\ns_nop 6\n".into())),
            product: Product::Object,
            dwarf_version: 4,
            directory: "",
            describes_source: false,
            preprocessor: Preprocessor::Ignored,
            uses_threads: false,
        };
        let source = format!(".file 1 \"k.cl\"{half}{middle}{half}v_cmp_eq_u32 v0, v1\ns_endpgm");
        let (outcome, _) = job.run_mapping("k.s", source.as_bytes(), false, helpers);
        (outcome.product, outcome.diagnostics.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn helpers_change_no_object() {
        let long_comment = format!("/*\n{}*/", "s_nop 0\n".repeat(PIECE_SIZE / 2));
        let changes = [".macro s_load_dwordx2 a, b, c\n.endm", ".hsaco_wave_size 64", ".include \"a\"", ".end"];
        for middle in changes.into_iter().chain(["", "v_add_f64 v[0:1], 0.1, v[2:3]", &long_comment]) {
            let alone = assemble(middle, 0);
            assert!(!alone.0.is_empty(), "{:?}", alone.1);
            assert!(assemble(middle, 2) == alone, "{middle:.40}");
        }
    }

    #[test]
    fn helpers_change_no_error() {
        for middle in
            ["v_mov_b32 s0, v0", ".byte 256", "s_branch nowhere", ".set .amdgcn.next_free_sgpr, x", ".byte 1 2"]
        {
            let alone = assemble(middle, 0);
            assert!(!alone.1.is_empty());
            assert_eq!(assemble(middle, 2), alone);
        }
    }

    #[test]
    fn a_run_ends_at_a_line_with_a_symbol() {
        let source = b"s_nop 1\n; note\n.byte 2\ns_branch a\nv_mov_b32 v3, s1\n";
        let digest = Digester::new(isa(), source).digest(0..source.len());
        let runs: Vec<_> = digest.runs.iter().map(|run| (run.text.clone(), run.end_line, run.bytes.len())).collect();
        assert_eq!(runs, [(0..23, 3, 5), (34..51, 5, 4)]);
    }
}
