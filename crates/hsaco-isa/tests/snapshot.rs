//! Holds the table to the bytes that LLVM gave, in `snapshot/`. `cargo xtask snapshot` renews those.

mod common;

use std::collections::HashMap;

use hsaco_isa::{Isa, Numbers, Symbolizer};
use hsaco_table::snapshot::{self, Line, show_words};
use hsaco_table::{Dialect, Format, Mode, Row, Rules, Set, Variant, expand, formats};

use common::{assert_none, isa_of, rows, snapshot_lines};

struct NoNames;

impl Symbolizer for NoNames {}

fn assembled(isa: &Isa, text: &str) -> Result<Vec<u8>, String> {
    let instruction = isa.parse(text.as_bytes(), &mut Numbers).map_err(|error| error.message)?;
    Ok(isa.encode(&instruction).bytes().to_vec())
}

fn disassembled(isa: &Isa, bytes: &[u8]) -> Option<String> {
    let instruction = isa.decode(bytes).filter(|instruction| instruction.size() == bytes.len())?;
    let (mut text, mut symbolized) = (Vec::new(), Vec::new());
    isa.print(&instruction, &mut text, &|_, _| {});
    isa.print_with(&instruction, &mut NoNames, &mut symbolized);
    assert_eq!(text, symbolized);
    Some(String::from_utf8(text).unwrap().trim_end().to_owned())
}

#[test]
fn text_and_bytes_are_those_of_the_snapshot() {
    let mut faults = Vec::new();
    for (dialect, line) in snapshot_lines() {
        for (set, bytes) in &line.encodings {
            let (isa, gpu, text) =
                (isa_of(&line, *set, dialect), format!("{} in {dialect:?}", set.processor()), &line.text);
            match assembled(&isa, text) {
                Ok(ours) if ours == *bytes => {}
                Ok(ours) => faults.push(format!(
                    "{gpu}: `{text}` assembles to {}, LLVM gave {}",
                    show_words(&ours),
                    show_words(bytes)
                )),
                Err(error) => faults.push(format!("{gpu}: `{text}` does not assemble: {error}")),
            }
            match disassembled(&isa, bytes) {
                Some(ours) if ours == *text || line.is_assembled_only => {}
                Some(ours) => faults.push(format!("{gpu}: {} decodes to `{ours}`, not `{text}`", show_words(bytes))),
                None => faults.push(format!("{gpu}: {} does not decode to `{text}`", show_words(bytes))),
            }
        }
    }
    assert_none(&faults, "differences from the snapshot");
}

/// The mnemonic of a line without its suffix, or both of a dual instruction.
fn mnemonics(line: &Line) -> impl Iterator<Item = &str> {
    line.text.split(" :: ").map(|half| {
        let word = half.split(' ').next().unwrap();
        Variant::ALL.iter().find_map(|variant| word.strip_suffix(variant.suffix())).unwrap_or(word)
    })
}

fn is_instance(row: &Row, formats: &[Format], set: Set, mode: Mode, bytes: &[u8]) -> bool {
    let bits = snapshot::leading_bits(bytes);
    for format in formats.iter().filter(|format| format.family == row.family) {
        if let Some(form) = expand(row, format, set, mode).unwrap() {
            // Half a dual instruction says nothing of the other half's bits.
            let is_half = format.rules.contains(Rules::DUAL);
            let checked = if is_half { format.identity | format.opcode.mask() } else { form.shape.checked };
            if (bits ^ (form.shape.fixed | form.opcode)) & checked == 0 {
                return true;
            }
        }
    }
    false
}

fn rows_without_a_line(rows: &[Row], lines: &[(Dialect, Line)], set: Set, dialect: Dialect) -> Vec<String> {
    let mut unclaimed: HashMap<&str, Vec<(Mode, &[u8])>> = HashMap::new();
    for (_, line) in lines.iter().filter(|entry| entry.0 == dialect) {
        if let Some((_, bytes)) = line.encodings.iter().find(|encoding| encoding.0 == set) {
            let mode = snapshot::mode(set, dialect, line.needs);
            mnemonics(line).for_each(|name| unclaimed.entry(name).or_default().push((mode, bytes)));
        }
    }
    if unclaimed.is_empty() {
        return vec![format!("{} in {dialect:?}: the whole set", set.processor())];
    }
    let (formats, mut faults) = (formats(set), Vec::new());
    for row in rows.iter().filter(|row| row.opcode(set).is_some() && row.holds_in(dialect)) {
        // Rows of one name may fit the same bits, and each needs a line of its own.
        let candidates = unclaimed.entry(&row.name).or_default();
        match candidates.iter().position(|&(mode, bytes)| is_instance(row, &formats, set, mode, bytes)) {
            Some(index) => drop(candidates.remove(index)),
            None => faults.push(format!("{} in {dialect:?}: {}", set.processor(), row.columns().join(" "))),
        }
    }
    faults
}

#[test]
fn every_row_has_a_line_on_every_set() {
    let (rows, lines, mut faults) = (rows(), snapshot_lines(), Vec::new());
    for &set in Set::ALL {
        for dialect in Dialect::ALL.into_iter().filter(|&dialect| dialect >= set.first_dialect()) {
            faults.extend(rows_without_a_line(&rows, &lines, set, dialect));
        }
    }
    assert_none(&faults, "rows have no line in the snapshot (`cargo xtask snapshot` renews it)");
}
