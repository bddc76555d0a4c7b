//! Labels, variables, and the directives that describe symbols.

use foldhash::HashMap;
use hsaco_lex::{Cursor, Result, SourceLoc, bail, shown};
use object::elf;

use super::Parser;
use crate::expression::{Binary, Deferred, Evaluator, Expr, Known, Sum};
use crate::listing::list;
use crate::symbol::{Definition, SymbolId};
use crate::unit::{Attributes, Gap, Padding};

/// The two spellings of each symbol type, and its number.
const TYPES: [(&str, &str, u8); 7] = [
    ("function", "STT_FUNC", elf::STT_FUNC),
    ("object", "STT_OBJECT", elf::STT_OBJECT),
    ("notype", "STT_NOTYPE", elf::STT_NOTYPE),
    ("tls_object", "STT_TLS", elf::STT_TLS),
    ("common", "STT_COMMON", elf::STT_OBJECT),
    ("gnu_indirect_function", "STT_GNU_IFUNC", elf::STT_GNU_IFUNC),
    ("gnu_unique_object", "gnu_unique_object", elf::STT_OBJECT),
];

#[derive(Clone, Copy)]
pub enum Attribute {
    Binding(u8),
    Visibility(u8),
    None,
}

/// Labels that have no name of their own.
#[derive(Default)]
pub struct Labels {
    /// What `1b` means, for each number.
    last: HashMap<u64, SymbolId>,
    /// What `1f` means, and the first statement that says it.
    next: HashMap<u64, (SymbolId, SourceLoc)>,
    /// The numbers that the current statement has added to `next`.
    unplaced: Vec<u64>,
    /// How many `.Ltmp` names a listing has used up.
    named: u32,
}

impl Labels {
    #[inline]
    pub fn has_unplaced(&self) -> bool {
        !self.unplaced.is_empty()
    }

    pub fn place(&mut self, place: SourceLoc) {
        for number in self.unplaced.drain(..) {
            self.next.entry(number).and_modify(|entry| entry.1 = place);
        }
    }
}

/// The type of a symbol that is given two: the more particular one.
pub fn combine_types(old: u8, new: u8) -> u8 {
    let general_first = [elf::STT_NOTYPE, elf::STT_OBJECT, elf::STT_FUNC, elf::STT_GNU_IFUNC, elf::STT_TLS];
    let rank = |kind| general_first.iter().position(|&known| known == kind).unwrap_or(usize::MAX);
    if rank(old) > rank(new) { old } else { new }
}

impl Parser<'_> {
    fn temporary(&mut self) -> SymbolId {
        while self.listing.is_some() {
            let name = format!(".Ltmp{}", self.labels.named);
            self.labels.named += 1;
            if self.unit.symbols.find(name.as_bytes()).is_none() {
                return self.unit.symbols.add(name.as_bytes(), true);
            }
        }
        self.unit.symbols.add(b"", true)
    }

    /// A new label at the current position, which is what `.` means.
    pub fn label_here(&mut self) -> SymbolId {
        let label = self.temporary();
        self.put_label(label);
        label
    }

    fn put_label(&mut self, label: SymbolId) {
        self.unit.symbols.mention(label).definition = Definition::Label(self.unit.position());
        list!(self, "{}:\n", self.unit.show_symbol(label));
    }

    /// The symbol with this name, ready to be defined.
    #[inline]
    pub fn undefined(&mut self, name: &[u8], may_redefine: bool, at: usize) -> Result<SymbolId> {
        let id = self.unit.symbols.named(name);
        match self.unit.symbols[id].definition {
            Definition::Undefined => Ok(id),
            Definition::Variable(_) if may_redefine && self.unit.symbols[id].redefinable => {
                let new = self.unit.symbols.renew(id);
                self.registers.rename(id, new);
                Ok(new)
            }
            _ => bail!(at, "'{}' is already defined", shown(name)),
        }
    }

    pub(super) fn label(&mut self, name: &[u8], at: usize) -> Result {
        if name == b"." {
            bail!(at, "'.' cannot be a label");
        }
        let label = self.undefined(name, true, at)?;
        self.put_label(label);
        Ok(())
    }

    pub(super) fn define_numeric_label(&mut self, number: u64) {
        let label = self.labels.next.remove(&number).map_or_else(|| self.temporary(), |(label, _)| label);
        self.labels.last.insert(number, label);
        self.put_label(label);
    }

    pub fn numeric_label(&mut self, number: u64, forward: bool) -> Option<SymbolId> {
        if !forward {
            return self.labels.last.get(&number).copied();
        }
        if !self.labels.next.contains_key(&number) {
            let label = self.temporary();
            self.labels.next.insert(number, (label, SourceLoc::default()));
            self.labels.unplaced.push(number);
        }
        Some(self.labels.next[&number].0)
    }

    pub(super) fn finish_labels(&mut self) {
        let mut missing: Vec<_> = self.labels.next.iter().collect();
        missing.sort_by_key(|(_, (label, _))| label.index());
        for (number, (_, place)) in missing {
            self.sources.error(*place, format!("there is no label '{number}:' after this line"));
        }
    }

    /// Sets a variable for the caller. The source cannot set it again.
    pub(super) fn define(&mut self, name: &[u8], value: i64) {
        let id = self.unit.symbols.named(name);
        self.unit.symbols.mention(id).definition = Definition::Variable(Known(value));
        list!(self, ".set {}, {value}\n", self.unit.show_symbol(id));
    }

    pub(super) fn set(&mut self, cursor: &mut Cursor, redefinable: bool) -> Result {
        let at = cursor.start();
        let name = cursor.name()?;
        cursor.expect(b',')?;
        self.assign(&name, cursor, redefinable, at)?;
        if self.listing.is_some()
            && let Some(id) = self.unit.symbols.find(&name)
        {
            list!(self, "\t.no_dead_strip\t{}\n", self.unit.show_symbol(id));
        }
        Ok(())
    }

    pub(super) fn assign(&mut self, name: &[u8], cursor: &mut Cursor, redefinable: bool, at: usize) -> Result {
        if name == b"." {
            return self.origin(cursor);
        }
        let rank = self.unit.symbols.next_rank();
        let mut value = self.expression(cursor)?;
        cursor.end()?;
        let id = self.undefined(name, redefinable, at)?;
        list!(self, ".set {}, {}\n", self.unit.show_symbol(id), self.unit.show(value));
        if let Deferred(_) = value {
            let place = self.keep_place(cursor, at);
            self.unit.places.push((id, place));
            if self.unit.symbols[id].redefinable {
                value = self.shortened(value);
            }
        }
        let symbol = &mut self.unit.symbols[id];
        (symbol.definition, symbol.redefinable) = (Definition::Variable(value), redefinable);
        symbol.rank = if symbol.rank == 0 { rank } else { symbol.rank.min(rank) };
        Ok(())
    }

    /// An address as one symbol and one offset, so that `x = x + 4` in a loop does not build a chain.
    fn shortened(&mut self, value: Expr) -> Expr {
        let mut evaluator = Evaluator::new(&self.unit);
        let Ok(Sum { add: Some(mut base), subtract: None, mut constant, specifier: None }) = evaluator.sum(value)
        else {
            return value;
        };
        if let Definition::Variable(inner) = self.unit.symbols[base].definition
            && let Ok(Sum { add: Some(label), constant: offset, .. }) = evaluator.sum(inner)
        {
            (base, constant) = (label, constant.wrapping_add(offset));
        }
        let base = self.unit.nodes.symbol(base);
        self.unit.nodes.binary(base, Binary::Add, Known(constant))
    }

    pub fn symbol(&mut self, cursor: &mut Cursor) -> Result<SymbolId> {
        Ok(self.unit.symbols.named(&cursor.name()?))
    }

    pub(super) fn attribute(&mut self, cursor: &mut Cursor, directive: &str, attribute: Attribute) -> Result {
        self.each(cursor, |parser, cursor| {
            let at = cursor.start();
            let id = parser.symbol(cursor)?;
            list!(parser, "\t{directive}\t{}\n", parser.unit.show_symbol(id));
            let symbol = parser.unit.symbols.mention(id);
            match attribute {
                Attribute::Binding(binding) => match symbol.binding.replace(binding) {
                    Some(old) if old != binding && binding == elf::STB_WEAK => {
                        parser.warn(cursor, at, "this symbol had another binding, and is weak now");
                    }
                    Some(old) if old != binding && parser.listing.is_none() => {
                        bail!(at, "this symbol already has another binding");
                    }
                    _ => {}
                },
                Attribute::Visibility(visibility) => symbol.visibility = visibility,
                Attribute::None => {}
            }
            Ok(())
        })
    }

    pub(super) fn symbol_type(&mut self, cursor: &mut Cursor) -> Result {
        let id = self.symbol(cursor)?;
        cursor.eat(b',');
        let at = cursor.start();
        cursor.at += usize::from(matches!(cursor.peek(), b'@' | b'%' | b'#'));
        let name = cursor.name()?;
        let Some(&(name, _, kind)) = TYPES.iter().find(|row| *row.0.as_bytes() == *name || *row.1.as_bytes() == *name)
        else {
            bail!(at, "'{}' is not a type of symbol", shown(&name));
        };
        list!(self, "\t.type\t{},@{name}\n", self.unit.show_symbol(id));
        let symbol = self.unit.symbols.mention(id);
        symbol.kind = combine_types(symbol.kind, kind);
        if name == "gnu_unique_object" {
            symbol.binding = Some(elf::STB_GNU_UNIQUE);
        }
        Ok(())
    }

    pub(super) fn symbol_size(&mut self, cursor: &mut Cursor) -> Result {
        let id = self.symbol(cursor)?;
        cursor.expect(b',')?;
        let at = cursor.start();
        let size = self.expression(cursor)?;
        list!(self, "\t.size\t{}, {}\n", self.unit.show_symbol(id), self.unit.show(size));
        self.unit.symbols[id].size = Some(size);
        let place = self.keep_place(cursor, at);
        self.unit.places.push((id, place));
        Ok(())
    }

    pub(super) fn common(&mut self, cursor: &mut Cursor, local: bool) -> Result {
        let at = cursor.start();
        let name = cursor.name()?;
        cursor.expect(b',')?;
        let size = self.number_in(cursor, 0..=i64::MAX, "the size")? as u64;
        // For AMD GPUs the alignment here is a power of two, not a number of bytes.
        let align = if !local && cursor.eat(b',') { self.alignment(cursor, !self.unit.target.is_host)? } else { 1 };
        let id = self.unit.symbols.named(&name);
        self.unit.symbols.mention(id);
        match local {
            true => list!(self, "\t.lcomm\t{},{size}\n", self.unit.show_symbol(id)),
            false => list!(self, "\t.comm\t{},{size},{}\n", self.unit.show_symbol(id), align.ilog2()),
        }
        if !local && self.unit.symbols[id].binding != Some(elf::STB_LOCAL) {
            return self.declare_common(&name, Definition::Common { size, align, lds: false }, at);
        }
        let id = self.undefined(&name, true, at)?;
        self.unit.symbols.mention(id);
        let place = self.keep_place(cursor, at);
        let attributes = Attributes { kind: elf::SHT_NOBITS, ..Attributes::data(elf::SHF_ALLOC | elf::SHF_WRITE) };
        let bss = self.unit.plain_section(".bss", attributes);
        self.unit.sections[bss].align = self.unit.sections[bss].align.max(align.into());
        self.unit.within(bss, |unit| {
            let (align, padding) = (align.into(), Padding::byte(0));
            unit.add_gap(Gap::Align { align, most: align, padding }, None, place);
            unit.symbols[id].definition = Definition::Label(unit.position());
            unit.add_gap(Gap::Fill { count: Known(size as i64), padding }, None, place);
        });
        let symbol = &mut self.unit.symbols[id];
        (symbol.binding, symbol.kind, symbol.size) = (Some(elf::STB_LOCAL), elf::STT_OBJECT, Some(Known(size as i64)));
        Ok(())
    }

    /// A common symbol may be declared again, in the same way.
    pub fn declare_common(&mut self, name: &[u8], definition: Definition, at: usize) -> Result {
        let mut id = self.unit.symbols.named(name);
        if self.unit.symbols[id].definition != definition {
            id = self.undefined(name, true, at)?;
        }
        let symbol = &mut self.unit.symbols[id];
        (symbol.definition, symbol.kind) = (definition, elf::STT_OBJECT);
        symbol.binding.get_or_insert(elf::STB_GLOBAL);
        Ok(())
    }

    pub(super) fn weak_reference(&mut self, cursor: &mut Cursor) -> Result {
        let at = cursor.start();
        let name = cursor.name()?;
        cursor.expect(b',')?;
        let target = self.symbol(cursor)?;
        let alias = self.undefined(&name, false, at)?;
        self.unit.symbols[alias].definition = Definition::WeakReference(target);
        list!(self, ".weakref {}, {}\n", self.unit.show_symbol(alias), self.unit.show_symbol(target));
        self.list_gap(cursor);
        Ok(())
    }

    pub(super) fn address_significance(&mut self) -> Result {
        list!(self, "\t.addrsig\n");
        self.unit.wants_significant = true;
        Ok(())
    }

    pub(super) fn address_significant(&mut self, cursor: &mut Cursor) -> Result {
        let id = self.symbol(cursor)?;
        list!(self, "\t.addrsig_sym {}\n", self.unit.show_symbol(id));
        self.unit.significant.push(id);
        Ok(())
    }
}
