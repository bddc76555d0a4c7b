//! Renews the snapshot: our text for every row on every set, with the bytes that `llvm-mc` gives it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use hsaco_isa::Numbers;
use hsaco_table::snapshot::{self, Line};
use hsaco_table::*;
use rayon::prelude::*;

use crate::Result;
use crate::cases::{bytes_of, text_of};
use crate::llvm::{self, Llvm};

/// The other half of a dual instruction. It can be the first or the second in every family.
const PARTNER: &str = "v_dual_mov_b32";
const LITERAL: u32 = 0x1234;
const INLINE_ONE: u16 = 129;

/// One instance of a row. Samples that are equal on several sets share a line.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Sample {
    text: String,
    /// The bits of [`Line::needs`].
    needs: u8,
    is_assembled_only: bool,
}

pub fn run() -> Result {
    let (mut rows, dialect) = (crate::files::read_all_rows()?, llvm::dialect()?);
    rows.retain(|row| row.holds_in(dialect));
    let release = dialect.release();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/hsaco-isa/tests/snapshot");
    let sets: Vec<Set> = Set::ALL.iter().copied().filter(|set| set.first_dialect() <= dialect).collect();
    let answers: Vec<_> = sets.par_iter().map(|&set| assemble(set, dialect, samples(&rows, set, dialect))).collect();
    let mut lines: BTreeMap<Sample, Vec<(Set, Vec<u8>)>> = BTreeMap::new();
    for (&set, answers) in sets.iter().zip(answers) {
        for (sample, answer) in answers {
            match answer {
                Ok(listed) => lines.entry(sample).or_default().push((set, listed.bytes)),
                Err(error) => eprintln!("{}: LLVM {release} refuses `{}`: {error}", set.processor(), sample.text),
            }
        }
    }
    let mut file = format!(
        "# hsaco's text for each row of the table, and the words that llvm-mc {release} assembles it to.\n\
         # `cargo xtask snapshot` writes this file: text | traits | sets=words\n"
    );
    println!("{} lines from LLVM {release}", lines.len());
    for (Sample { text, needs, is_assembled_only }, encodings) in lines {
        writeln!(file, "{}", Line { text, needs: Mode::from_bits_retain(needs), is_assembled_only, encodings })?;
    }
    Ok(fs::write(folder.join(format!("llvm-{release}.txt")), file)?)
}

fn llvm_for(set: Set, dialect: Dialect, needs: Mode) -> Llvm {
    Llvm { processor: set.processor().to_owned(), mode: snapshot::mode(set, dialect, needs) }
}

fn assemble(set: Set, dialect: Dialect, mut samples: Vec<Sample>) -> Vec<(Sample, llvm::Answer)> {
    samples.sort_by(|left, right| (left.needs, &left.text).cmp(&(right.needs, &right.text)));
    samples.dedup();
    let mut answers = Vec::new();
    for batch in samples.chunk_by(|left, right| left.needs == right.needs) {
        let texts: Vec<String> = batch.iter().map(|sample| sample.text.clone()).collect();
        let llvm = llvm_for(set, dialect, Mode::from_bits_retain(batch[0].needs));
        answers.extend(batch.iter().cloned().zip(llvm.assemble(&texts)));
    }
    answers
}

/// Each row in the first of its formats, and each format with the first of its rows.
fn samples(rows: &[Row], set: Set, dialect: Dialect) -> Vec<Sample> {
    let formats = formats(set);
    let (mut samples, mut is_sampled) = (Vec::new(), vec![false; formats.len()]);
    for row in rows.iter().filter(|row| row.opcode(set).is_some()) {
        let (needs, before) = (row.needs() - snapshot::mode(set, dialect, Mode::empty()), samples.len());
        for index in 0..formats.len() {
            if formats[index].family == row.family
                && (samples.len() == before || !is_sampled[index])
                && let Some(form) = form_of(row, rows, &formats, index, set, dialect)
                && let Some(sample) = sample(row, &form, set, dialect, needs)
            {
                samples.push(sample);
                is_sampled[index] = true;
            }
        }
        if samples.len() == before {
            eprintln!("{}: found no instance of {} in {}", set.processor(), row.name, row.family);
        }
    }
    samples
}

/// The row in one of the formats. Half a dual instruction is joined with [`PARTNER`].
fn form_of(row: &Row, rows: &[Row], formats: &[Format], index: usize, set: Set, dialect: Dialect) -> Option<Expanded> {
    let mode = snapshot::mode(set, dialect, row.needs());
    let own = expand(row, &formats[index], set, mode).ok()??;
    if !own.shape.rules.contains(Rules::DUAL) {
        return Some(own);
    }
    let partner = rows.iter().find(|other| other.name == PARTNER && other.family == row.family)?;
    Some(match formats[index].form {
        "x" => expand_pair(&own, PARTNER, &expand(partner, &formats[index + 1], set, mode).ok()??),
        _ => expand_pair(&expand(partner, &formats[index - 1], set, mode).ok()??, &row.name, &own),
    })
}

/// The text of an instance of `form`, if there is one that asks for this very encoding.
fn sample(row: &Row, form: &Expanded, set: Set, dialect: Dialect, needs: Mode) -> Option<Sample> {
    let isa = llvm_for(set, dialect, needs).isa();
    let is_assembled_only = form.shape.rules.contains(Rules::ASSEMBLED_ONLY);
    for is_unusual in [false, true] {
        let bytes = bytes_of(&instance(form, set, is_unusual));
        let Some(decoded) = isa.decode(&bytes) else { continue };
        let mut text = text_of(&isa, &decoded).trim_end().to_owned();
        if is_assembled_only {
            // A modifier of the other row shows bits that this one fixes.
            let is_operand = |word: &&str| !word.contains(":[");
            text =
                text.replacen(decoded.name(), &row.name, 1).split(' ').filter(is_operand).collect::<Vec<_>>().join(" ");
        }
        if let Ok(parsed) = isa.parse(text.as_bytes(), &mut Numbers)
            && (snapshot::leading_bits(isa.encode(&parsed).bytes()) ^ (form.shape.fixed | form.opcode))
                & form.shape.checked
                == 0
        {
            return Some(Sample { text, needs: needs.bits(), is_assembled_only });
        }
    }
    None
}

/// Gives every operand a register of its own, and none the number 0, so that the bytes show each field's place.
///
/// That may break a rule, or fit a shorter encoding. An unusual instance then tries other constants and registers.
fn instance(form: &Expanded, set: Set, is_unusual: bool) -> Words {
    let shape = &form.shape;
    let mut words = Words::from_bits(shape.fixed | form.opcode);
    words.0[usize::from(shape.size / 4)] = LITERAL;
    let (mut vector, mut scalar) = (4, 4);
    for operand in &shape.operands {
        match *operand {
            Operand::Value(value) => {
                let code = match value.accepts {
                    accepts if accepts.intersects(Accepts::VECTOR) => 256 + take_registers(&mut vector, value.width),
                    accepts if accepts.contains(Accepts::INLINE) && is_unusual => INLINE_ONE,
                    accepts if accepts.contains(Accepts::SGPR) => take_registers(&mut scalar, value.width),
                    accepts if accepts.contains(Accepts::INLINE) => INLINE_ONE,
                    _ => set.null().unwrap_or(0),
                };
                value.set_code(&mut words, code);
            }
            // Small versions are printed as symbols.
            Operand::Immediate(field, Syntax::Version) => words.set(field, LITERAL),
            Operand::Immediate(field, _) if field.width == 32 || is_unusual => words.set(field, LITERAL),
            Operand::Immediate(field, _) => words.set(field, 1),
            Operand::ImageAddress(address) => {
                for field in address.fields() {
                    words.set(field, take_registers(&mut vector, Width::Fixed(1)).into());
                }
            }
            Operand::Exported(index, _) => {
                words.set(Bit(index).field(), 1);
                words.set(Operand::exported_field(index), take_registers(&mut vector, Width::Fixed(1)).into());
            }
            // The halves of a pair must use different banks, and only the long encoding has two even destinations.
            Operand::Partner(_) => vector += if is_unusual { 2 } else { 1 },
            Operand::Vcc(_) | Operand::Off | Operand::Literal(_) => {}
        }
    }
    for modifier in &shape.modifiers {
        let value = match modifier.keyword.as_bytes() {
            b"dmask" if shape.rules.contains(Rules::COMPARES) => 3,
            b"dmask" | b"offen" => 1,
            b"offset" if modifier.presence == Presence::Required => 4,
            b"dim" if shape.rules.contains(Rules::MSAA) => 6,
            b"dim" if is_unusual => 1,
            _ => continue,
        };
        words.set(modifier.bits.0[0], value);
    }
    words
}

/// The next free register. It keeps its place in a group of four, and so its alignment and its bank.
fn take_registers(next: &mut u16, width: Width) -> u16 {
    let count = match width {
        Width::Fixed(count) | Width::WithStatus(count, _) | Width::Matrix(count, _) => count,
        Width::LaneMask | Width::BufferAddress(..) | Width::ImageData => 4,
    };
    let first = *next;
    *next += u16::from(count).next_multiple_of(4);
    first
}
