//! `.file`, `.loc` and `.cfi_*`.

use hsaco_lex::{Cursor, Result, SourceLoc, bail, fault, shown};

use super::Parser;
use super::data::wide_integer;
use crate::dwarf::{File, Frame, Location, Operand, RULES, Rule, SPILLS};
use crate::limits;
use crate::listing::{Quoted, list};

const U32: std::ops::RangeInclusive<i64> = 0..=u32::MAX as i64;

impl Parser<'_> {
    pub(super) fn debug_file(&mut self, cursor: &mut Cursor) -> Result {
        let at = cursor.start();
        if cursor.peek() == b'"' {
            // Without a number it names the source, which objects for AMD GPUs do not record.
            return cursor.string().map(drop);
        }
        let number = self.number_in(cursor, 0..=limits::DEBUG_FILES, "the file number")? as usize;
        let mut file = File { name: cursor.string()?.into(), ..File::default() };
        if cursor.peek() == b'"' {
            file.directory = std::mem::replace(&mut file.name, cursor.string()?.into());
        }
        while !cursor.at_end() {
            if cursor.eat_word("md5") {
                file.md5 = Some(wide_integer(cursor)?);
            } else if cursor.eat_word("source") {
                file.source = Some(cursor.string()?.into());
            } else {
                return Err(cursor.unexpected("'md5' or 'source'"));
            }
        }
        let Some(file) = self.unit.lines.add_file(number, file) else { bail!(at, "file {number} is already named") };
        if let Some(listing) = &mut self.listing {
            let directory =
                if file.directory.is_empty() { String::new() } else { format!("{} ", Quoted(&file.directory)) };
            let md5 = file.md5.map(|md5| format!(" md5 0x{md5:032x}")).unwrap_or_default();
            let source = file.source.as_ref().map(|source| format!(" source {}", Quoted(source))).unwrap_or_default();
            listing.add(format_args!("\t.file\t{number} {directory}{}{md5}{source}\n", Quoted(&file.name)));
        }
        Ok(())
    }

    pub(super) fn debug_location(&mut self, cursor: &mut Cursor) -> Result {
        let at = cursor.start();
        let mut numbers = [0; 3];
        for number in &mut numbers {
            if cursor.peek().is_ascii_digit() {
                let at = cursor.at;
                let value = cursor.small_decimal().map_or_else(|| wide_integer(cursor), |value| Ok(value as u128))?;
                *number = u32::try_from(value).map_err(|_| fault(at, "this number does not fit in 32 bits"))?;
            }
        }
        let [file, line, column] = numbers;
        if cursor.at == at || !self.unit.lines.has_file(file) {
            bail!(at, "expected the number of a file that '.file' has named");
        }
        let was_statement = self.unit.lines.location().is_statement;
        let mut location =
            Location { file, line, column: column as u16, is_statement: was_statement, ..Location::default() };
        while let Some(word) = cursor.word() {
            match word {
                b"is_stmt" => location.is_statement = self.number_in(cursor, 0..=1, "is_stmt")? == 1,
                b"prologue_end" => location.prologue_end = true,
                b"epilogue_begin" => location.epilogue_begin = true,
                b"basic_block" => location.basic_block = true,
                b"isa" => location.isa = self.number_in(cursor, 0..=255, "isa")? as u8,
                b"discriminator" => location.discriminator = self.number_in(cursor, U32, "the discriminator")? as u32,
                _ => bail!(cursor.at - word.len(), "'.loc' has no option '{}'", shown(word)),
            }
        }
        self.unit.mark_line();
        self.unit.lines.set_location(location);
        if let Some(listing) = &mut self.listing {
            listing.add(format_args!("\t.loc\t{file} {line} {column}"));
            let options = [
                location.basic_block.then(|| "basic_block".into()),
                location.prologue_end.then(|| "prologue_end".into()),
                location.epilogue_begin.then(|| "epilogue_begin".into()),
                (location.is_statement != was_statement)
                    .then(|| format!("is_stmt {}", u8::from(location.is_statement))),
                (location.isa != 0).then(|| format!("isa {}", location.isa)),
                (location.discriminator != 0).then(|| format!("discriminator {}", location.discriminator)),
            ];
            options.iter().flatten().for_each(|option: &String| listing.add(format_args!(" {option}")));
            listing.comment(format_args!(":{line}:{column}"));
        }
        Ok(())
    }

    /// `name` is what follows `.cfi_`.
    pub(super) fn call_frame(&mut self, name: &[u8], cursor: &mut Cursor, at: usize) -> Result {
        let position = self.unit.position();
        let mut operands = String::new();
        match name {
            b"sections" => return self.frame_sections(cursor),
            b"startproc" if self.unit.frames.open.is_some() => bail!(at, "the last '.cfi_startproc' has not ended"),
            b"startproc" => {
                let simple = cursor.eat_word("simple");
                operands.extend(simple.then_some(" simple"));
                self.unit.frames.open = Some(Frame::new(position, simple, self.keep_place(cursor, at)));
            }
            b"endproc" => {
                self.open_frame(at)?.end = position;
                self.unit.frames.done.extend(self.unit.frames.open.take());
            }
            b"signal_frame" => self.open_frame(at)?.is_signal = true,
            b"return_column" => {
                let register = self.dwarf_register(cursor)?;
                self.open_frame(at)?.return_column = register as u32;
                operands = format!(" {register}");
            }
            b"escape" => {
                let mut bytes = Vec::new();
                self.each(cursor, |parser, cursor| parser.number(cursor).map(|byte| bytes.push(byte as u8)))?;
                operands = bytes.iter().map(|byte| format!(" {byte:#04x}")).collect::<Vec<_>>().join(",");
                self.open_frame(at)?.rules.push((position, Rule::Escape(bytes)));
            }
            _ => {
                let mut values = Vec::new();
                let rule = self.frame_rule(name, &mut values, cursor, at)?;
                self.open_frame(at)?.rules.push((position, rule));
                if self.listing.is_some() {
                    operands = values.iter().map(|value| format!(" {value}")).collect::<Vec<_>>().join(",");
                }
            }
        }
        list!(self, "\t.cfi_{}{operands}\n", shown(name));
        if name == b"escape" {
            self.list_gap(cursor);
        }
        Ok(())
    }

    /// Reads a directive that adds a rule. Its operands land in `values`.
    fn frame_rule(&mut self, name: &[u8], values: &mut Vec<i64>, cursor: &mut Cursor, at: usize) -> Result<Rule> {
        if let Some(&(_, kind, shape)) = RULES.iter().find(|rule| rule.0.as_bytes() == name) {
            self.frame_operands(shape, values, cursor)?;
            return Ok(Rule::Plain(kind, std::array::from_fn(|index| values.get(index).copied().unwrap_or(0))));
        }
        let Some(spill) = SPILLS.iter().find(|spill| spill.name.as_bytes() == name) else {
            bail!(at, "unknown directive '.cfi_{}'", shown(name));
        };
        self.frame_operands(spill.operands, values, cursor)?;
        while !spill.repeated.is_empty() && !cursor.at_end() {
            self.frame_operands(spill.repeated, values, cursor)?;
        }
        Ok(Rule::Escape(spill.encode(values)))
    }

    fn frame_operands(&mut self, shape: &[Operand], values: &mut Vec<i64>, cursor: &mut Cursor) -> Result {
        for operand in shape {
            if !values.is_empty() {
                cursor.expect(b',')?;
            }
            values.push(match operand {
                Operand::Register => self.dwarf_register(cursor)?,
                Operand::Number => self.number(cursor)?,
            });
        }
        Ok(())
    }

    fn open_frame(&mut self, at: usize) -> Result<&mut Frame> {
        let section = self.unit.here().0;
        match &mut self.unit.frames.open {
            Some(frame) if self.unit.fragments[frame.start.fragment as usize].section == section => Ok(frame),
            _ => bail!(at, "this belongs between '.cfi_startproc' and '.cfi_endproc', in their section"),
        }
    }

    fn frame_sections(&mut self, cursor: &mut Cursor) -> Result {
        let (mut exceptions, mut debug) = (false, false);
        self.each(cursor, |_, cursor| {
            let name = cursor.name()?;
            exceptions |= *name == *b".eh_frame";
            debug |= *name == *b".debug_frame";
            Ok(())
        })?;
        (self.unit.frames.without_eh_frame, self.unit.frames.debug_frame) = (!exceptions, debug);
        let names = [exceptions.then_some(".eh_frame"), debug.then_some(".debug_frame")];
        list!(self, "\t.cfi_sections {}\n", names.into_iter().flatten().collect::<Vec<_>>().join(", "));
        Ok(())
    }

    /// A register's number in DWARF, given as that or by its name.
    fn dwarf_register(&mut self, cursor: &mut Cursor) -> Result<i64> {
        let at = cursor.start();
        let Some(name) = cursor.word() else { return self.number_in(cursor, U32, "the register") };
        let wave32 = self.unit.target.isa.wave32();
        let index = shown(&name[1..]).parse::<u8>().map(i64::from);
        Ok(match (name, index) {
            (b"pc", _) => 16,
            (b"exec_lo", _) => 1,
            (b"exec", _) => 17,
            ([b's', ..], Ok(index @ ..64)) => 32 + index,
            ([b's', ..], Ok(index @ ..106)) => 1024 + index,
            ([b'v', ..], Ok(index)) => index + if wave32 { 1536 } else { 2560 },
            ([b'a', ..], Ok(index)) => index + if wave32 { 2048 } else { 3072 },
            _ => bail!(at, "'{}' is not a register that DWARF has a number for", shown(name)),
        })
    }

    pub(super) fn finish_debug(&mut self) {
        if let Some(frame) = &self.unit.frames.open {
            self.sources.error(frame.place, "this '.cfi_startproc' has no '.cfi_endproc'");
        }
        if let Some(number) = self.unit.lines.missing_file() {
            self.sources
                .error(SourceLoc::default(), format!("no '.file' names file {number}, though a later one is named"));
        }
    }
}
