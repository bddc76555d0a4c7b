//! `.amdgpu_info`: a function's resources and callees, for a linker that adds them up over a whole program.

use foldhash::HashMap;
use hsaco_lex::{Cursor, Result, SourceLoc, bail, shown};
use object::elf;

use crate::listing::{Quoted, list};
use crate::parse::Parser;
use crate::symbol::SymbolId;
use crate::unit::{Attributes, Unit};

#[derive(Clone, Copy)]
enum Operand {
    /// One for each function; the last counts.
    Number,
    Symbol,
    Text,
}

/// The directives of a block, in the order of their entries.
const DIRECTIVES: [(&str, Operand); 9] = [
    (".amdgpu_flags", Operand::Number),
    (".amdgpu_num_sgpr", Operand::Number),
    (".amdgpu_num_vgpr", Operand::Number),
    (".amdgpu_num_agpr", Operand::Number),
    (".amdgpu_private_segment_size", Operand::Number),
    (".amdgpu_use", Operand::Symbol),
    (".amdgpu_call", Operand::Symbol),
    (".amdgpu_indirect_call", Operand::Text),
    (".amdgpu_typeid", Operand::Text),
];
/// The kind of the entry that names the function. Those of the directives follow it.
const FUNCTION: u8 = 1;
/// The index of the number that is left out where it is zero.
const AGPRS: usize = 3;

enum Value {
    Number(u32),
    Symbol(SymbolId),
    Text(Vec<u8>),
}

pub struct FunctionInfo {
    function: SymbolId,
    /// With indices into [`DIRECTIVES`], in order.
    entries: Vec<(usize, Value)>,
    place: SourceLoc,
}

impl Parser<'_> {
    pub fn function_info(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        let (function, place) = (self.symbol(cursor)?, self.keep_place(cursor, at));
        let (mut numbers, mut entries) = (None, Vec::new());
        loop {
            cursor.skip_blank_lines();
            let start = cursor.start();
            let word = match cursor.word() {
                Some(b".end_amdgpu_info") => break,
                Some(word) => word,
                None if cursor.is_done() => bail!(at, "this block has no '.end_amdgpu_info'"),
                None => return Err(cursor.unexpected("an '.amdgpu_' directive or '.end_amdgpu_info'")),
            };
            let Some(index) = DIRECTIVES.iter().position(|(name, _)| name.as_bytes() == word) else {
                bail!(start, "'{}' is not a directive of '.amdgpu_info'", shown(word));
            };
            match DIRECTIVES[index].1 {
                Operand::Number => numbers.get_or_insert([0; 5])[index] = self.number(cursor)? as u32,
                Operand::Symbol => entries.push((index, Value::Symbol(self.symbol(cursor)?))),
                Operand::Text => entries.push((index, Value::Text(cursor.string()?.into()))),
            }
        }
        for (index, number) in numbers.into_iter().flatten().enumerate() {
            if number != 0 || index != AGPRS {
                entries.push((index, Value::Number(number)));
            }
        }
        entries.sort_by_key(|(index, _)| *index);
        if !entries.is_empty() {
            self.function_infos.push(FunctionInfo { function, entries, place });
        }
        self.list_gap(cursor);
        Ok(())
    }

    pub fn finish_function_infos(&mut self) {
        let (infos, mut strings) = (std::mem::take(&mut self.function_infos), HashMap::default());
        for info in &infos {
            self.list_function_info(info);
            let section = self.unit.plain_section(".amdgpu.info", Attributes::data(elf::SHF_EXCLUDE));
            self.unit.switch((section, 0));
            self.unit.info_entry(FUNCTION, &Value::Symbol(info.function), &mut strings, info.place);
            for (index, value) in &info.entries {
                self.unit.info_entry(FUNCTION + 1 + *index as u8, value, &mut strings, info.place);
            }
        }
    }

    fn list_function_info(&mut self, info: &FunctionInfo) {
        list!(self, "\t.amdgpu_info {}\n", self.unit.show_symbol(info.function));
        for (index, value) in &info.entries {
            let name = DIRECTIVES[*index].0;
            match value {
                Value::Number(number) => list!(self, "\t\t{name} {number}\n"),
                Value::Symbol(symbol) => list!(self, "\t\t{name} {}\n", self.unit.show_symbol(*symbol)),
                Value::Text(text) => list!(self, "\t\t{name} {}\n", Quoted(text)),
            }
        }
        list!(self, "\t.end_amdgpu_info\n\n");
    }
}

impl Unit {
    /// Appends an entry's kind, length and value.
    fn info_entry(&mut self, kind: u8, value: &Value, strings: &mut HashMap<Vec<u8>, u32>, place: SourceLoc) {
        let number = match value {
            &Value::Symbol(symbol) => {
                self.symbols.mention(symbol);
                let address = self.nodes.symbol(symbol);
                self.bytes().extend([kind, 8]);
                return self.deferred(address, 8, false, place);
            }
            Value::Number(number) => *number,
            Value::Text(text) => *strings.entry(text.clone()).or_insert_with(|| self.info_string(text)),
        };
        self.bytes().extend([kind, 4]);
        self.integer(number.into(), 4);
    }

    /// Adds a string to the table of the entries, and returns its offset.
    fn info_string(&mut self, text: &[u8]) -> u32 {
        let attributes = Attributes { kind: elf::SHT_STRTAB, ..Attributes::data(elf::SHF_EXCLUDE) };
        let section = self.plain_section(".amdgpu.strtab", attributes);
        self.within(section, |unit| {
            let bytes = unit.bytes();
            bytes.extend(bytes.is_empty().then_some(0));
            let offset = bytes.len();
            bytes.extend([text, &[0]].concat());
            offset as u32
        })
    }
}
