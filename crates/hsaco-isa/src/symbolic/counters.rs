//! The counters of `s_waitcnt` and `s_waitcnt_depctr`: `vmcnt(0) lgkmcnt(1)`.

use hsaco_table::{Field, Generation, Set, Spread, Words};

use crate::parse::{Cursor, Parse};
use crate::print::Text;

type Counter = (&'static str, Spread);

const fn counter(name: &'static str, high: u8, low: u8) -> Counter {
    (name, Spread([Field::new(high, low), Field::EMPTY, Field::EMPTY, Field::EMPTY]))
}

pub fn wait_counters(set: Set) -> &'static [Counter] {
    const SPLIT_VMCNT: Counter = ("vmcnt", Spread([Field::new(3, 0), Field::new(15, 14), Field::EMPTY, Field::EMPTY]));
    const GFX6: [Counter; 3] = [counter("vmcnt", 3, 0), counter("expcnt", 6, 4), counter("lgkmcnt", 11, 8)];
    const GFX9: [Counter; 3] = [SPLIT_VMCNT, GFX6[1], GFX6[2]];
    const GFX10: [Counter; 3] = [SPLIT_VMCNT, GFX6[1], counter("lgkmcnt", 13, 8)];
    const GFX11: [Counter; 3] = [counter("vmcnt", 15, 10), counter("expcnt", 2, 0), counter("lgkmcnt", 9, 4)];
    match set.generation() {
        generation if generation < Generation::Gfx9 => &GFX6,
        generation if generation < Generation::Gfx10 => &GFX9,
        Generation::Gfx10 => &GFX10,
        _ => &GFX11,
    }
}

pub fn dependency_counters(set: Set) -> &'static [Counter] {
    const ALL: [Counter; 7] = [
        counter("depctr_hold_cnt", 7, 7),
        counter("depctr_sa_sdst", 0, 0),
        counter("depctr_va_vdst", 15, 12),
        counter("depctr_va_sdst", 11, 9),
        counter("depctr_va_ssrc", 8, 8),
        counter("depctr_va_vcc", 1, 1),
        counter("depctr_vm_vsrc", 4, 2),
    ];
    &ALL[usize::from(set < Set::Gfx1030)..]
}

/// The counters that wait, with their counts.
pub fn waited(counters: &'static [Counter], value: u32) -> impl Iterator<Item = (&'static str, u32)> {
    let words = Words::from_bits(value.into());
    counters.iter().filter_map(move |(name, bits)| {
        let count = words.gather(bits);
        (count != bits.largest()).then_some((*name, count))
    })
}

/// Every counter at its largest value, which waits for nothing.
#[inline]
fn no_wait(counters: &[Counter]) -> u32 {
    counters.iter().flat_map(|counter| counter.1.0).fold(0, |mask, field| mask | field.largest() << field.at)
}

/// Prints the counters that wait, or all of them if none does.
#[inline]
fn print(counters: &[Counter], value: u32, out: &mut Vec<u8>) {
    let (words, all) = (Words::from_bits(value.into()), !value & no_wait(counters) == 0);
    let counts = counters.iter().map(|(name, bits)| (name, words.gather(bits), bits.largest()));
    out.joined(" ", counts.filter(|&(_, count, largest)| all || count != largest), |out, (name, count, _)| {
        out.text(name);
        out.push(b'(');
        out.decimal(count.into());
        out.push(b')');
    });
}

pub fn print_waitcnt(value: u32, set: Set, out: &mut Vec<u8>) {
    print(wait_counters(set), value, out);
}

/// Whether `s_waitcnt` has bits in no counter, which its text leaves out.
#[inline]
pub fn has_stray_bits(value: u32, set: Set) -> bool {
    value & !no_wait(wait_counters(set)) != 0
}

pub fn print_depctr(value: u32, set: Set, out: &mut Vec<u8>) {
    let counters = dependency_counters(set);
    if value & !no_wait(counters) == 0 { print(counters, value, out) } else { out.hex(value.into()) }
}

/// `lenient` lets a counter be named twice, and `_sat` after a name cap its value.
fn parse(counters: &[Counter], lenient: bool, cursor: &mut Cursor) -> Parse<u32> {
    if !cursor.is_at_call() {
        return cursor.bits(16);
    }
    let (mut value, mut seen) = (no_wait(counters), 0);
    loop {
        let at = cursor.position();
        let name = cursor.identifier().ok_or(cursor.fault("expected a counter"))?;
        let (name, saturates) =
            name.strip_suffix(b"_sat").filter(|_| lenient).map_or((name, false), |name| (name, true));
        let found = counters.iter().find(|counter| counter.0.as_bytes() == name);
        let (_, bits) = found.ok_or(cursor.fault_at(at, "this processor has no such counter"))?;
        if seen & bits.mask() != 0 && !lenient {
            return Err(cursor.fault_at(at, "this counter is given twice"));
        }
        cursor.expect(b'(')?;
        let count = match saturates {
            true => u32::try_from(cursor.integer()?).unwrap_or(u32::MAX).min(bits.largest()),
            false => cursor.in_range(0, bits.largest().into(), "the counter cannot hold this value")?,
        };
        cursor.expect(b')')?;
        seen |= bits.mask();
        value = value & !(bits.mask() as u32) | bits.place(count) as u32;
        if !cursor.take(b'&') && !cursor.take(b',') && cursor.is_at_end() {
            return Ok(value);
        }
    }
}

pub fn parse_waitcnt(set: Set, cursor: &mut Cursor) -> Parse<u32> {
    parse(wait_counters(set), true, cursor)
}

pub fn parse_depctr(set: Set, cursor: &mut Cursor) -> Parse<u32> {
    parse(dependency_counters(set), false, cursor)
}
