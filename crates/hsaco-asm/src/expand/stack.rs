//! The files, macros and repeats that are being read. They are kept on the heap, so nesting takes no call stack.

use hsaco_lex::{Bookmark, Cursor, Result, SourceLoc};

use super::macros::Repeat;
use crate::parse::{Flow, Parser, StatementStart};

/// One text that is being read.
pub(super) struct Frame {
    kind: FrameKind,
    /// The text with its arguments in place. A file's own is not copied, unless it is respelled for a host.
    text: Vec<u8>,
    bookmark: Bookmark,
    /// The statement that opened the next frame, and ends when that does.
    statement: StatementStart,
    /// How many conditions were open at the start, which is what `.exitm` goes back to.
    conditions: usize,
}

pub(super) enum FrameKind {
    File { file: u32, call: u32 },
    Macro { call: u32 },
    Repeat(Repeat),
}

impl Parser<'_> {
    /// Reads the source that was given, and all that it expands to.
    pub fn read_source(&mut self, file: u32) {
        self.enter_file(file, 0);
        let mut frames = Vec::from_iter(self.expansion.entered.take());
        // How the frame that has just been left ended.
        let mut outcome = None;
        while let Some(frame) = frames.last_mut() {
            self.read_frame(frame, outcome.take());
            if let Some(inner) = self.expansion.entered.take() {
                frames.push(inner);
                continue;
            }
            match self.restart(frame) {
                Ok(true) => continue,
                result => outcome = Some(result.map(drop)),
            }
            if let Some(frame) = frames.pop() {
                self.leave(frame);
            }
        }
    }

    /// Has a text read before the current statement ends.
    pub(super) fn enter(&mut self, kind: FrameKind, text: Vec<u8>, start: SourceLoc) {
        if !matches!(kind, FrameKind::File { .. }) {
            self.expansion.bodies += 1;
        }
        self.expansion.frames += 1;
        let (bookmark, conditions) = (Bookmark::start(start), self.expansion.conditions.len());
        self.expansion.entered = Some(Frame { kind, text, bookmark, statement: StatementStart::default(), conditions });
    }

    /// False if the file is refused, as no assembly source.
    pub(super) fn enter_file(&mut self, file: u32, call: u32) -> bool {
        let text = self.sources.text(file);
        let place = SourceLoc { file, line: 0, column: 0, call };
        if text.starts_with(b"\x7fELF") {
            self.sources.error(place, "this is an ELF file, not assembly source");
            return false;
        }
        let respelled = if self.unit.target.is_host { crate::host::respell(&text) } else { Vec::new() };
        self.enter(FrameKind::File { file, call }, respelled, SourceLoc { line: 1, ..place });
        true
    }

    /// Reads on to the end of a frame's text, or to a statement that enters another frame.
    fn read_frame(&mut self, frame: &mut Frame, inner_outcome: Option<Result>) {
        let file_text = match frame.kind {
            FrameKind::File { file, .. } if !self.unit.target.is_host => Some(self.sources.text(file)),
            _ => None,
        };
        let mut cursor = Cursor::resume(file_text.as_deref().unwrap_or(&frame.text), frame.bookmark);
        if let Some(outcome) = inner_outcome {
            self.end_statement(&mut cursor, frame.statement, outcome);
        }
        if let Some(statement) = self.read(&mut cursor) {
            (frame.statement, frame.bookmark) = (statement, cursor.bookmark());
        }
    }

    /// Deals with the end of a frame's text. True if it is a repeat, whose next round is now ready.
    fn restart(&mut self, frame: &mut Frame) -> Result<bool> {
        if self.flow == Flow::Exit && !matches!(frame.kind, FrameKind::File { .. }) {
            self.flow = Flow::Next;
            self.expansion.conditions.truncate(frame.conditions);
            return Ok(false);
        }
        match &mut frame.kind {
            FrameKind::Repeat(repeat) if self.flow == Flow::Next => {
                (frame.bookmark, frame.conditions) = (Bookmark::start(repeat.start), self.expansion.conditions.len());
                self.next_round(repeat, &mut frame.text)
            }
            _ => Ok(false),
        }
    }

    fn leave(&mut self, frame: Frame) {
        self.expansion.frames -= 1;
        match frame.kind {
            FrameKind::File { call: 0, .. } => return,
            FrameKind::File { call, .. } => return self.sources.leave(call),
            FrameKind::Macro { call } => self.sources.leave(call),
            FrameKind::Repeat(repeat) => self.expansion.texts.extend(repeat.template),
        }
        self.expansion.bodies -= 1;
        self.expansion.texts.push(frame.text);
    }
}
