//! Gives each fragment its address. A gap's size may depend on later addresses, so this repeats until nothing moves.

use hsaco_lex::SourceLoc;

use super::expression::{Evaluator, Known, Sum};
use super::limits;
use super::source::Sources;
use super::unit::{Fixup, Fragment, Gap, Padding, Position, Unit, leb128};

/// `None` after an error.
pub fn lay_out(unit: &mut Unit, sources: &mut Sources) -> Option<()> {
    for _ in 0..limits::LAYOUT_ROUNDS {
        settle(unit, sources)?;
        if !pad_fragile_branches(unit) {
            return Some(());
        }
    }
    sources.error(SourceLoc::default(), "the padding after branches never settles");
    None
}

/// On gfx10.1 a branch by 0x3f words goes astray, so it gets an `s_nop` after it, as does one whose distance is up to
/// the linker. True if any was padded.
fn pad_fragile_branches(unit: &mut Unit) -> bool {
    let mut branches = std::mem::take(&mut unit.fragile_branches);
    let mut evaluator = Evaluator::new(unit);
    let faulty: Vec<usize> =
        branches.extract_if(.., |index| !is_safe_branch(&unit.fixups[*index], unit, &mut evaluator)).collect();
    for &index in &faulty {
        let Fixup { position, place, .. } = unit.fixups[index];
        unit.fragments[position.fragment as usize].gap =
            Some((Gap::Fill { count: Known(4), padding: Padding::Nops }, place));
    }
    unit.fragile_branches = branches;
    !faulty.is_empty()
}

/// How far an address is from a position, if the linker cannot change that.
pub fn local_distance(unit: &Unit, evaluator: &mut Evaluator, from: Position, to: Sum) -> Option<i64> {
    let symbol = to.add.filter(|&symbol| to.specifier.is_none() && unit.symbols[symbol].is_local())?;
    Some(unit.distance(from, evaluator.position(symbol)?)?.wrapping_add(to.constant))
}

fn settle(unit: &mut Unit, sources: &mut Sources) -> Option<()> {
    let order: Vec<usize> = unit.sections.iter().flat_map(|section| section.fragments()).collect();
    let mut restless = SourceLoc::default();
    for round in 0..limits::LAYOUT_ROUNDS {
        let (mut section, mut address) = (usize::MAX, 0u64);
        let (mut moved, mut faults) = (false, Vec::new());
        for &index in &order {
            let fragment = &mut unit.fragments[index];
            if std::mem::replace(&mut section, fragment.section) != fragment.section {
                address = 0;
            }
            moved |= fragment.address.replace(address) != Some(address);
            address = address.saturating_add(fragment.bytes.len() as u64);
            let Some((gap, place)) = fragment.gap else { continue };
            let size = gap_size(unit, index, gap, address).unwrap_or_else(|message| {
                faults.push((place, message));
                0
            });
            if std::mem::replace(&mut unit.fragments[index].gap_size, size) != size && round > 0 {
                (moved, restless) = (true, place);
            }
            address = address.saturating_add(size);
        }
        if !moved {
            faults.into_iter().for_each(|(place, message)| sources.error(place, message));
            return (!sources.failed).then_some(());
        }
    }
    sources.error(restless, "this size depends on itself, and never settles");
    None
}

fn is_safe_branch(branch: &Fixup, unit: &Unit, evaluator: &mut Evaluator) -> bool {
    const FAULTY_DISTANCE: i64 = 4 * (0x3f + 1);
    match evaluator.sum(branch.value) {
        Ok(Sum { add: None, .. }) | Err(_) => true,
        Ok(sum) => local_distance(unit, evaluator, branch.position, sum).is_some_and(|bytes| bytes != FAULTY_DISTANCE),
    }
}

/// The size of the gap at `address` that ends a fragment.
fn gap_size(unit: &Unit, index: usize, gap: Gap, address: u64) -> Result<u64, String> {
    let fragment = &unit.fragments[index];
    let section = &unit.sections[fragment.section];
    let mut evaluator = Evaluator::new(unit);
    let mut number = |expr| evaluator.number(expr).map_err(|unknown| evaluator.explain(unknown));
    let size = match gap {
        Gap::Align { align, most, padding } => {
            let size = address.wrapping_neg() % align;
            let size = if size <= most { size } else { 0 };
            if !size.is_multiple_of(padding.unit()) {
                return Err(format!("{size} bytes of padding cannot be made of values of {} bytes", padding.unit()));
            }
            size
        }
        Gap::Fill { count, padding } => {
            let count = number(count)?;
            u64::try_from(count).map_err(|_| format!("the count {count} is negative"))?.saturating_mul(padding.unit())
        }
        // It never shrinks, or two of them could take turns for ever.
        Gap::Leb128 { value, signed } => {
            let mut bytes = Vec::new();
            leb128(number(value)?, signed, fragment.gap_size as usize, &mut bytes);
            bytes.len() as u64
        }
        Gap::Origin { offset, .. } => {
            let sum = evaluator.sum(offset).map_err(|unknown| evaluator.explain(unknown))?;
            let offset =
                offset_in(fragment.section, sum, unit, &mut evaluator).ok_or("this is no place in this section")?;
            offset.checked_sub(address).ok_or_else(|| format!("offset {offset} lies before this one, {address}"))?
        }
    };
    let most = if section.is_nobits() { limits::NOBITS_SIZE } else { limits::OBJECT_SIZE };
    if address.saturating_add(size) > most {
        return Err(format!("the section would be larger than {} MiB", most >> 20));
    }
    Ok(size)
}

/// The offset that a number, or a label of a section plus a number, stands for.
pub fn offset_in(section: usize, sum: Sum, unit: &Unit, evaluator: &mut Evaluator) -> Option<u64> {
    let base = match (sum.add, sum.subtract) {
        (None, None) => 0,
        (Some(label), None) => {
            let position = evaluator.position(label)?;
            if unit.section_of(position) != section {
                return None;
            }
            unit.address(position)?
        }
        _ => return None,
    };
    base.checked_add_signed(sum.constant)
}

/// Appends a fragment's bytes and its gap, after layout.
pub fn write_fragment(fragment: &Fragment, evaluator: &mut Evaluator, out: &mut Vec<u8>) {
    out.extend_from_slice(&fragment.bytes);
    let size = fragment.gap_size as usize;
    match fragment.gap {
        Some((Gap::Align { padding, .. } | Gap::Fill { padding, .. } | Gap::Origin { padding, .. }, _)) => {
            padding.write(size, out);
        }
        Some((Gap::Leb128 { value, signed }, _)) => leb128(evaluator.number(value).unwrap_or(0), signed, size, out),
        None => {}
    }
}
