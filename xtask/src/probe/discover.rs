//! Finds one legal line for each instruction in each of its formats.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use hsaco_table::{Format, Operand, Set, Spread, Style, Syntax};

use super::oracle::Oracle;
use super::sample::{Register, Sample};

/// It follows each guess, to be the literal of an instruction that needs one. It suits every width.
const PADDING: [u8; 8] = 0x1234u64.to_le_bytes();

/// Disassembles a few guesses at every opcode. Also returns the mnemonics for which it found no legal line.
pub fn by_opcode(oracle: &Oracle, families: &[&str]) -> (Vec<Sample>, BTreeSet<String>) {
    let mut guesses = Vec::new();
    // An image instruction that lists its addresses has the row of the one that does not.
    let lists_addresses = |format: &Format| format.form == "mimg" && format.size > 8;
    for format in oracle.formats.iter().filter(|format| families.contains(&format.family) && !lists_addresses(format)) {
        let fills = fills(format, oracle.set);
        for opcode in 0..format.opcode_range.1 {
            let bytes = |fill: &u128| {
                let mut bytes = (fill | format.opcode_bits(opcode)).to_le_bytes().to_vec();
                bytes.resize(format.size.into(), 0);
                [&bytes[..], &PADDING].concat()
            };
            guesses.extend(fills.iter().map(bytes));
        }
    }
    guesses.sort_unstable();
    guesses.dedup();
    let decoded = oracle.llvm.disassemble(&guesses).into_iter().filter_map(|answer| answer.ok()?.into_iter().next());
    let samples = decoded.filter(|listed| !listed.text.contains("/*")).filter_map(|listed| {
        let format = &oracle.formats[oracle.classify(&listed)?.0];
        families.contains(&format.family).then(|| Sample::read(&listed.text, format).renumbered())
    });
    let samples: BTreeSet<Sample> = samples.collect();
    let mut lost: BTreeSet<String> = samples.iter().map(|sample| sample.name.clone()).collect();
    let legal = best_legal(oracle, families, samples);
    lost.retain(|name| legal.iter().all(|sample| sample.name != *name));
    (legal, lost)
}

/// Operand bits for a format. Among them is, for each instruction, one choice that it accepts.
fn fills(format: &Format, set: Set) -> BTreeSet<u128> {
    let put = |bits: u128, place: Spread, value: u32| bits & !place.mask() | place.place(value);
    let mut bases = BTreeSet::from([format.fixed & format.identity, format.fixed]);
    let mut extras = Vec::new();
    let mut choose = |place: Spread, values: &[u32]| {
        bases = bases.iter().flat_map(|&bits| values.iter().map(move |&value| put(bits, place, value))).collect();
    };
    for (_, operand) in &format.operands {
        match *operand {
            Operand::Value(value) if value.field.width == 9 => choose(value.field.into(), &[0, 256]),
            Operand::Value(value) if format.family.starts_with("SOP") => {
                let codes = [set.m0(), set.null().unwrap_or(0), 128];
                extras.extend(codes.map(|code| (value.field.into(), code.into())));
            }
            Operand::Immediate(field, Syntax::Count) => extras.push((field.into(), 5)),
            Operand::Immediate(field, Syntax::SignedOffset | Syntax::UnsignedOffset) => choose(field.into(), &[4]),
            _ => {}
        }
    }
    for &(name, modifier) in &format.modifiers {
        match (name, modifier.style) {
            (_, Style::FetchInactive) => choose(modifier.bits, &[1]),
            (_, Style::Like(_)) => choose(modifier.bits, &[4]),
            (_, Style::LaneControl) if set.aligns_vectors() => choose(modifier.bits, &[0x151]),
            ("dmask", _) => choose(modifier.bits, &[1, 3, 15]),
            ("dst_sel", _) => extras.push((modifier.bits, modifier.default.into())),
            ("dim", _) => choose(modifier.bits, &[0, 6]),
            ("gds" | "lds" | "glc" | "sc0" | "th", _) => extras.push((modifier.bits, 1)),
            _ => {}
        }
    }
    let varied = bases.iter().flat_map(|&bits| extras.iter().map(move |&(place, value)| put(bits, place, value)));
    varied.chain(bases.iter().copied()).collect()
}

/// Assembles each name with the operands that it has elsewhere, or failing that with any that are known.
pub fn by_name(oracle: &Oracle, families: &[&str], names: &BTreeSet<String>, known: &[Sample]) -> Vec<Sample> {
    let kind = |name: &str| name.split('_').next().unwrap_or(name).to_owned();
    let known: BTreeSet<&Sample> =
        known.iter().filter(|sample| !sample.suffix.contains("dpp") && sample.suffix != "_sdwa").collect();
    let pool: BTreeSet<Sample> =
        known.iter().map(|&sample| Sample { name: kind(&sample.name), ..sample.clone() }).collect();
    let names: BTreeSet<&String> = names.iter().chain(known.iter().map(|sample| &sample.name)).collect();
    let names: Vec<&String> =
        names.into_iter().filter(|name| pool.iter().any(|sample| sample.name == kind(name))).collect();
    let exists = oracle.settle(&names, |&name| !oracle.ask(name.clone()).is_err_and(|error| is_unknown(&error)));
    let mut guesses = BTreeSet::new();
    for (&name, _) in names.iter().zip(exists).filter(|entry| entry.1) {
        // An image instruction that has `dim` is written in another way.
        let is_own = |sample: &&Sample| sample.name == *name && !sample.line().contains(" dim:");
        let own: Vec<&Sample> = known.iter().copied().filter(is_own).collect();
        let similar = pool.iter().filter(|sample| own.is_empty() && sample.name == kind(name));
        for sample in own.iter().copied().chain(similar) {
            let suffixes: &[&str] = if sample.suffix.is_empty() { &[""] } else { &["_e32", "_e64"] };
            for &suffix in suffixes {
                let guess = Sample { name: name.clone(), suffix, ..sample.clone() };
                // gfx7 has an encoding of its own for large scalar offsets.
                guesses.extend(
                    guess
                        .operands
                        .iter()
                        .position(|operand| operand == "0x4")
                        .map(|at| guess.with_operand(at, "0x1234")),
                );
                guesses.insert(guess);
            }
        }
    }
    best_legal(oracle, families, guesses)
}

/// Whether a refusal says that the processor has no such mnemonic.
pub fn is_unknown(error: &str) -> bool {
    error.starts_with("invalid instruction") || error.starts_with("instruction not supported")
}

/// Of the guesses that assemble, the plainest for each instruction, format and operand list.
fn best_legal(oracle: &Oracle, families: &[&str], guesses: BTreeSet<Sample>) -> Vec<Sample> {
    let guesses: Vec<Sample> = guesses.into_iter().collect();
    let mut groups: BTreeMap<_, Vec<Sample>> = BTreeMap::new();
    for (guess, answer) in guesses.iter().zip(oracle.settle(&guesses, |guess| oracle.ask(guess.line()))) {
        let Some((listed, (index, _))) =
            answer.ok().and_then(|listed| oracle.classify(&listed).map(|place| (listed, place)))
        else {
            continue;
        };
        let format = &oracle.formats[index];
        let sample = Sample::read(&listed.text, format);
        if sample.name == guess.name && families.contains(&format.family) {
            // Only a memory instruction has several operand lists: with a result or without.
            let list = if format.modifiers.iter().any(|entry| entry.0 == "offset") { sample.operands.len() } else { 0 };
            groups.entry((sample.name.clone(), index, list)).or_default().push(sample);
        }
    }
    let merit = |sample: &Sample| {
        let registers: Vec<Register> = sample.operands.iter().filter_map(|operand| Register::read(operand)).collect();
        let vectors = registers.iter().filter(|register| register.file != 's').count();
        let words: u8 = registers.iter().map(|register| register.words).sum();
        (vectors, registers.len(), sample.operands.len(), Reverse(sample.modifiers.len()), Reverse(words))
    };
    groups.into_values().filter_map(|samples| samples.into_iter().max_by_key(merit)).collect()
}
