//! The decoder's index: the top nine bits of a word pick a field, and that field a few candidates.

use std::cmp::Reverse;

use hsaco_table::{Rules, Set};

use crate::forms::Form;
use crate::{Pool, write_indices, write_numbers};

const TOP_SHIFT: u32 = 23;
const WIDEST_FIELD: u32 = 9;

pub fn write(source: &mut String, forms: &[Form]) {
    let (mut candidates, mut cells, mut buckets) = (Pool::new(), Pool::new(), Vec::new());
    for set in Set::ALL {
        let is_decoded = |form: &Form| form.sets.contains(set) && !form.shape.rules.contains(Rules::ASSEMBLED_ONLY);
        let mut of_set: Vec<usize> = (0..forms.len()).filter(|&index| is_decoded(&forms[index])).collect();
        of_set.sort_by_key(|&index| precedence(&forms[index]));
        for top in 0..1 << (32 - TOP_SHIFT) {
            let in_bucket = fitting(forms, &of_set, top << TOP_SHIFT, u32::MAX << TOP_SHIFT);
            let (at, width) = window(in_bucket.iter().fold(0, |mask, &index| mask | forms[index].opcode_field));
            let mut row = Vec::new();
            for value in 0..1 << width {
                row.push(candidates.span(&fitting(forms, &in_bucket, value << at, ((1 << width) - 1) << at)));
            }
            let [a, b, c, d] = (cells.add(&row) as u32).to_le_bytes();
            buckets.push([at as u8, width as u8, a, b, c, d]);
        }
    }
    write_numbers(source, "BUCKETS", buckets.into_iter());
    write_numbers(source, "CELLS", cells.items.iter().map(|span| span.to_le_bytes()));
    write_indices(source, "CANDIDATES", &candidates.items);
}

/// Short forms are common and go first; one that is really the start of a longer form has an
/// operand code that does not decode. The scaled matrix forms are the exception: each starts with
/// a whole other instruction. So is a form with no operands, which has no code to fail on. Among
/// equals, the form that fixes more bits is the more exact.
fn precedence(form: &Form) -> impl Ord + use<> {
    let size = i32::from(form.shape.size);
    (
        size != 16,
        if form.shape.operands.is_empty() { 16 - size } else { size },
        form.is_fallback,
        Reverse(form.shape.checked.count_ones()),
    )
}

/// The forms that a word may be, if it has `bits` at the places in `mask`.
fn fitting(forms: &[Form], among: &[usize], bits: u32, mask: u32) -> Vec<usize> {
    let fits = |form: &Form| ((form.shape.fixed as u32 | form.opcode) ^ bits) & form.shape.essential as u32 & mask == 0;
    among.iter().copied().filter(|&index| fits(&forms[index])).collect()
}

/// The highest opcode bits below the top nine, as a position and a width.
fn window(opcode_bits: u32) -> (u32, u32) {
    let Some(highest) = (opcode_bits & ((1 << TOP_SHIFT) - 1)).checked_ilog2() else { return (0, 0) };
    let lowest = (opcode_bits & u32::MAX << (highest + 1).saturating_sub(WIDEST_FIELD)).trailing_zeros();
    (lowest, highest + 1 - lowest)
}
