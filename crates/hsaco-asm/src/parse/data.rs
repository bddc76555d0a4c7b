//! Directives that add data or padding.

use base64::prelude::{BASE64_STANDARD, Engine};
use hsaco_abi::amdgpu;
use hsaco_lex::{Cursor, Number, Result, bail, shown};
use object::elf;

use super::Parser;
use crate::expression::{Evaluator, Expr, Known};
use crate::listing::list;
use crate::unit::{Fixup, FixupKind, Gap, Padding, leb128};
use crate::{host, limits};

/// The usual directives for 1, 2, 4 and 8 bytes.
pub const INTEGERS: [&str; 4] = [".byte", ".short", ".long", ".quad"];

/// Whether a number fits in `size` bytes, with a sign or without.
#[inline]
pub fn fits(value: i64, size: u8) -> bool {
    size >= 8 || (-1 << (8 * size - 1)..1 << (8 * size)).contains(&value)
}

impl Parser<'_> {
    #[inline]
    pub fn integers(&mut self, cursor: &mut Cursor, size: u8) -> Result {
        self.each(cursor, |parser, cursor| {
            let at = cursor.start();
            let expr = parser.expression(cursor)?;
            match expr {
                Known(value) if !fits(value, size) => bail!(at, "{value} does not fit in {} bits", 8 * size),
                Known(value) => parser.integer(value, size),
                _ => {
                    list!(parser, "\t{}\t{}\n", integer_directive(size), parser.unit.show(expr));
                    let place = parser.keep_place(cursor, at);
                    parser.unit.mark_line();
                    parser.unit.deferred(expr, size, false, place);
                }
            }
            Ok(())
        })
    }

    #[inline]
    fn integer(&mut self, value: i64, size: u8) {
        list!(self, "\t{}\t{value}\n", integer_directive(size));
        self.unit.mark_line();
        self.unit.integer(value as u64, size);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        if let Some(listing) = &mut self.listing {
            listing.bytes(bytes);
        }
        self.unit.mark_line();
        self.unit.bytes().extend_from_slice(bytes);
    }

    pub(super) fn octas(&mut self, cursor: &mut Cursor) -> Result {
        self.each(cursor, |parser, cursor| {
            let value = wide_integer(cursor)?;
            parser.integer(value as i64, 8);
            parser.integer((value >> 64) as i64, 8);
            Ok(())
        })
    }

    pub(super) fn reals(&mut self, cursor: &mut Cursor, size: u8) -> Result {
        self.each(cursor, |parser, cursor| {
            let negative = !cursor.eat(b'+') && cursor.eat(b'-');
            let at = cursor.start();
            let sign = u64::from(negative) << (8 * size - 1);
            let value = match cursor.word().map(<[u8]>::to_ascii_lowercase).as_deref() {
                Some(b"inf" | b"infinity") => f64::INFINITY,
                Some(b"nan") => f64::NAN,
                None if matches!(cursor.peek(), b'0'..=b'9' | b'.') => match cursor.number()? {
                    Number::Real(value) => value,
                    Number::Integer(value) => value as f64,
                    Number::Label { .. } => bail!(at, "expected a real number"),
                },
                _ => bail!(at, "expected a real number"),
            };
            let bits = match size {
                _ if value.is_nan() => u64::MAX >> (65 - 8 * size),
                // Rounding the text once is not always the same as rounding it twice.
                4 => shown(&cursor.text[at..cursor.at]).parse().unwrap_or(value as f32).to_bits().into(),
                _ => value.to_bits(),
            };
            parser.integer((bits | sign) as i64, size);
            Ok(())
        })
    }

    pub(super) fn leb128s(&mut self, cursor: &mut Cursor, signed: bool) -> Result {
        self.each(cursor, |parser, cursor| {
            let (at, nodes) = (cursor.start(), parser.unit.nodes.len());
            let value = parser.expression(cursor)?;
            if let (Known(value), Some(listing)) = (value, &mut parser.listing) {
                let mut bytes = Vec::new();
                leb128(value, signed, 0, &mut bytes);
                listing.bytes(&bytes);
            } else {
                list!(parser, "\t.{}leb128 {}\n", if signed { 's' } else { 'u' }, parser.unit.show(value));
            }
            if let Ok(value) = Evaluator::new(&parser.unit).number(value) {
                parser.unit.nodes.truncate(nodes);
                parser.unit.mark_line();
                leb128(value, signed, 0, parser.unit.bytes());
                return Ok(());
            }
            parser.gap(Gap::Leb128 { value, signed }, None, cursor, at)
        })
    }

    pub(super) fn strings(&mut self, cursor: &mut Cursor, terminated: bool) -> Result {
        self.each(cursor, |parser, cursor| {
            parser.bytes(&cursor.string()?);
            while !terminated && cursor.peek() == b'"' {
                parser.bytes(&cursor.string()?);
            }
            if terminated {
                parser.bytes(&[0]);
            }
            Ok(())
        })
    }

    pub(super) fn base64(&mut self, cursor: &mut Cursor) -> Result {
        self.each(cursor, |parser, cursor| {
            let at = cursor.start();
            let Ok(bytes) = BASE64_STANDARD.decode(cursor.raw_string()?) else { bail!(at, "this is not Base64") };
            parser.bytes(&bytes);
            Ok(())
        })
    }

    pub(super) fn include_binary(&mut self, cursor: &mut Cursor) -> Result {
        let at = cursor.start();
        let name = cursor.string()?;
        let (mut skip, mut count) = (0, i64::MAX);
        if cursor.eat(b',') && cursor.peek() != b',' {
            skip = self.number_in(cursor, 0..=i64::MAX, "the offset")?;
        }
        if cursor.eat(b',') {
            count = self.number_in(cursor, 0..=i64::MAX, "the count")?;
        }
        let bytes = self.binary_file(&name, at)?;
        let Some(rest) = usize::try_from(skip).ok().and_then(|skip| bytes.get(skip..)) else {
            bail!(at, "the offset {skip} is past the end of the file, which has {} bytes", bytes.len());
        };
        let part = &rest[..rest.len().min(usize::try_from(count).unwrap_or(usize::MAX))];
        self.make_room(part.len() as u64, at)?;
        self.bytes(part);
        Ok(())
    }

    fn make_room(&mut self, size: u64, at: usize) -> Result {
        self.padded = self.padded.saturating_add(size);
        if self.padded > limits::OBJECT_SIZE {
            return Err(
                self.fatal(at, format!("the object file would be larger than {} MiB", limits::OBJECT_SIZE >> 20))
            );
        }
        Ok(())
    }

    /// Adds padding now if its size is known, and else leaves a gap for it.
    fn gap(&mut self, gap: Gap, size: Option<u64>, cursor: &mut Cursor, at: usize) -> Result {
        match (gap, size) {
            (Gap::Align { padding, .. } | Gap::Fill { padding, .. }, Some(size))
                if self.listing.is_none()
                    && !self.unit.section().is_nobits()
                    && size.is_multiple_of(padding.unit()) =>
            {
                self.make_room(size, at)?;
                padding.write(size as usize, self.unit.bytes());
            }
            _ => {
                let place = self.keep_place(cursor, at);
                self.unit.add_gap(gap, size, place);
            }
        }
        Ok(())
    }

    fn repeat_value(&mut self, count: Expr, padding: Padding, cursor: &mut Cursor, at: usize) -> Result {
        let known = Evaluator::new(&self.unit).number(count).ok().and_then(|count| u64::try_from(count).ok());
        self.gap(Gap::Fill { count, padding }, known.map(|count| count.saturating_mul(padding.unit())), cursor, at)
    }

    /// The number after a comma, if there is a comma.
    fn next_number(&mut self, cursor: &mut Cursor) -> Result<Option<i64>> {
        cursor.eat(b',').then(|| self.number(cursor)).transpose()
    }

    pub(super) fn space(&mut self, cursor: &mut Cursor) -> Result {
        let at = cursor.start();
        let count = self.expression(cursor)?;
        let value = self.next_number(cursor)?.unwrap_or(0) as u8;
        match (count, value) {
            (Known(0), _) => {}
            (_, 0) => list!(self, "\t.zero\t{}\n", self.unit.show(count)),
            _ => list!(self, "\t.zero\t{},{value}\n", self.unit.show(count)),
        }
        self.repeat_value(count, Padding::byte(value), cursor, at)
    }

    pub(super) fn fill(&mut self, cursor: &mut Cursor) -> Result {
        let at = cursor.start();
        let count = self.expression(cursor)?;
        let (size, value) = (self.next_number(cursor)?.unwrap_or(1), self.next_number(cursor)?.unwrap_or(0));
        if size < 0 || matches!(count, Known(..0)) {
            self.warn(cursor, at, "'.fill' with a negative count or size adds nothing");
            return Ok(());
        }
        if size > 8 {
            self.warn(cursor, at, "'.fill' takes at most 8 bytes at a time");
        }
        if size > 4 && u32::try_from(value).is_err() {
            self.warn(cursor, at, "'.fill' takes only the low 32 bits of its value");
        }
        let (size, value) = (size.min(8) as u8, u64::from(value as u32));
        list!(self, "\t.fill\t{}, {size}, {value:#x}\n", self.unit.show(count));
        if size == 0 { Ok(()) } else { self.repeat_value(count, Padding::Value { value, size }, cursor, at) }
    }

    pub(super) fn origin(&mut self, cursor: &mut Cursor) -> Result {
        let at = cursor.start();
        let offset = self.expression(cursor)?;
        let value = self.next_number(cursor)?.unwrap_or(0) as u8;
        list!(self, ".org {}, {value}\n", self.unit.show(offset));
        self.gap(Gap::Origin { offset, padding: Padding::byte(value) }, None, cursor, at)
    }

    /// An alignment in bytes.
    pub(super) fn alignment(&mut self, cursor: &mut Cursor, is_exponent: bool) -> Result<u32> {
        let at = cursor.start();
        let align = match is_exponent {
            true => 1 << self.number_in(cursor, 0..=31, "the power of two")?,
            false => self.number_in(cursor, 0..=1 << 31, "the alignment")?.max(1) as u32,
        };
        if !align.is_power_of_two() {
            bail!(at, "the alignment {align} is not a power of two");
        }
        Ok(align)
    }

    /// `size` is that of the padding value.
    pub(super) fn align(&mut self, cursor: &mut Cursor, is_exponent: bool, size: u8) -> Result {
        let at = cursor.start();
        let align = u64::from(self.alignment(cursor, is_exponent)?);
        let value = if cursor.eat(b',') && cursor.peek() != b',' { Some(self.number(cursor)?) } else { None };
        let most = cursor.eat(b',').then(|| self.number_in(cursor, 1..=i64::MAX, "the most padding")).transpose()?;
        let most = most.map(|most| most as u64).filter(|&most| most < align);
        let section = self.unit.here().0;
        let section = &mut self.unit.sections[section];
        section.align = section.align.max(align);
        let padding = match value {
            None if section.attributes.flags & elf::SHF_EXECINSTR != 0 && !section.is_nobits() => Padding::Nops,
            Some(value) if !section.is_nobits() => {
                Padding::Value { value: value as u64 & u64::MAX >> (64 - 8 * size), size }
            }
            _ => Padding::Value { value: 0, size },
        };
        self.list_alignment(align, padding, most);
        let most = most.unwrap_or(align);
        let needed = self.unit.address(self.unit.position()).map(|address| address.wrapping_neg() % align);
        if self.unit.target.is_host && padding == Padding::Nops && needed != Some(0) {
            bail!(at, "{}, so code cannot be padded", host::ONLY_DATA);
        }
        self.gap(Gap::Align { align, most, padding }, needed.map(|size| if size > most { 0 } else { size }), cursor, at)
    }

    fn list_alignment(&mut self, align: u64, padding: Padding, most: Option<u64>) {
        let Some(listing) = &mut self.listing else { return };
        let name = match padding.unit() {
            2 => ".p2alignw ",
            4 => ".p2alignl ",
            _ => "\t.p2align\t",
        };
        let value = match padding {
            Padding::Value { value, .. } => format!(", {value:#x}"),
            Padding::Nops => if most.is_some() { ", " } else { "" }.into(),
        };
        let most = most.map(|most| format!(", {most}")).unwrap_or_default();
        listing.add(format_args!("{name}{}{value}{most}\n", align.ilog2()));
    }

    pub(super) fn relocation(&mut self, cursor: &mut Cursor) -> Result {
        let at = cursor.start();
        let offset = self.expression(cursor)?;
        cursor.expect(b',')?;
        let name_at = cursor.start();
        let name = shown(&cursor.name()?).into_owned();
        let kind = match &*name {
            "BFD_RELOC_NONE" => Some(amdgpu::R_AMDGPU_NONE),
            "BFD_RELOC_32" => Some(amdgpu::R_AMDGPU_ABS32),
            "BFD_RELOC_64" => Some(amdgpu::R_AMDGPU_ABS64),
            name => amdgpu::relocation_named(name),
        };
        let Some(kind) = kind else { bail!(name_at, "'{name}' is not a type of relocation") };
        let value = cursor.eat(b',').then(|| self.expression(cursor)).transpose()?;
        match value {
            Some(value) => list!(self, "\t.reloc {}, {name}, {}\n", self.unit.show(offset), self.unit.show(value)),
            None => list!(self, "\t.reloc {}, {name}\n", self.unit.show(offset)),
        }
        let (kind, value) = (FixupKind::Relocation { kind, offset }, value.unwrap_or(Known(0)));
        let place = self.keep_place(cursor, at);
        self.unit.fixups.push(Fixup { position: self.unit.position(), kind, value, place });
        Ok(())
    }
}

fn integer_directive(size: u8) -> &'static str {
    INTEGERS[size.ilog2() as usize]
}

/// A number of up to 128 bits.
pub fn wide_integer(cursor: &mut Cursor) -> Result<u128> {
    let at = cursor.start();
    match cursor.peek().is_ascii_digit().then(|| cursor.number()).transpose()? {
        Some(Number::Integer(value)) => Ok(value),
        _ => bail!(at, "expected a whole number"),
    }
}
