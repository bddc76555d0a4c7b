//! Puts the same random instructions through hsaco and `llvm-mc`, in both directions.

use std::collections::BTreeMap;

use hsaco_isa::{Instruction, Isa, Numbers, Processor};
use hsaco_table::{Mode, Row, Set};
use rayon::prelude::*;

use crate::Result;
use crate::cases::{Cases, text_of};
use crate::llvm::{Answer, CRASH, Listed, Llvm};

#[derive(clap::Args)]
pub struct Options {
    /// The processors to try; by default one of each instruction set.
    processors: Vec<String>,
    /// Only the rows whose family or name holds this text.
    #[arg(long, default_value = "")]
    only: String,
    /// Random cases for each form.
    #[arg(long, default_value_t = 2)]
    rounds: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Examples to print for each kind of difference.
    #[arg(long, default_value_t = 3)]
    show: usize,
    /// Also list the differences on lines and bits that LLVM itself does not read back. They do not fail the run.
    #[arg(long)]
    all: bool,
}

const SPARE_BIT: &str = "decoding with a spare bit";

struct Difference {
    kind: String,
    example: String,
    /// LLVM's answer, if the question was that answer's own text or bytes, but for a spare bit.
    claimed: Option<Listed>,
}

pub fn run(options: &Options) -> Result {
    let mut rows = crate::files::read_all_rows()?;
    rows.retain(|row| row.family.contains(&options.only) || row.name.contains(&options.only));
    let usual = || Set::ALL.iter().map(|set| set.processor().to_owned()).collect();
    let (dialect, mut jobs) = (crate::llvm::dialect()?, Vec::new());
    for name in if options.processors.is_empty() { usual() } else { options.processors.clone() } {
        let set = Processor::named(&name).ok_or_else(|| format!("no processor is called {name}"))?.set();
        jobs.extend(set.modes_in(dialect).into_iter().map(|mode| (set, Llvm { processor: name.clone(), mode })));
    }
    let results: Vec<_> = jobs.par_iter().map(|(set, llvm)| compare(&rows, *set, llvm, options)).collect();
    let mut kinds: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let found = || results.iter().flat_map(|result| &result.1);
    for difference in found().filter(|difference| options.all || difference.claimed.is_some()) {
        kinds.entry(&difference.kind).or_default().push(&difference.example);
    }
    for (kind, examples) in &kinds {
        println!("{kind}: {}", examples.len());
        examples
            .iter()
            .step_by(examples.len().div_ceil(options.show.max(1)))
            .take(options.show)
            .for_each(|example| println!("  {example}"));
    }
    let faults = found().filter(|difference| difference.claimed.is_some()).count();
    let cases: usize = results.iter().map(|result| result.0).sum();
    println!(
        "{cases} cases, {faults} differences, and {} where LLVM does not read itself back",
        found().count() - faults
    );
    if faults == 0 { Ok(()) } else { Err("hsaco and LLVM differ".into()) }
}

fn listed(isa: &Isa, instruction: &Instruction) -> Listed {
    Listed { text: text_of(isa, instruction), bytes: isa.encode(instruction).bytes().to_vec() }
}

fn words(bytes: &[u8]) -> String {
    bytes.as_chunks().0.iter().map(|&word| format!("{:08x}", u32::from_le_bytes(word))).collect::<Vec<_>>().join(" ")
}

/// The number of cases, and the differences.
fn compare(rows: &[Row], set: Set, llvm: &Llvm, options: &Options) -> (usize, Vec<Difference>) {
    let isa = llvm.isa();
    let mut cases = Cases::new(rows, set, llvm.mode, options.seed);
    let mut inputs = cases.with_floats_as_halves();
    inputs.extend((0..options.rounds).flat_map(|_| cases.random_bytes()));
    let decoded: Vec<Option<Instruction>> = inputs.iter().map(|bytes| isa.decode(bytes)).collect();
    let inputs: Vec<Vec<u8>> = inputs
        .iter()
        .zip(&decoded)
        .map(|(bytes, ours)| bytes[..ours.map_or(20, |ours| ours.size())].to_vec())
        .collect();
    let mut lines: Vec<String> =
        decoded.iter().flatten().map(|ours| text_of(&isa, ours)).filter(|line| !line.contains("/*")).collect();
    lines.extend(lines.clone().iter().map(|line| cases.altered(line)));
    let place = format!(
        "{}{}{}",
        llvm.processor,
        if llvm.mode.contains(Mode::WAVE64) { "/64" } else { "" },
        if llvm.mode.contains(Mode::TRUE16) { "/t16" } else { "" }
    );
    let mut differences = Vec::new();
    let mut note = |direction: &str, input: &str, ours: Answer, theirs: Answer| {
        let Some(kind) = kind_of_difference(&ours, &theirs) else { return };
        let is_own = |listed: &Listed| direction == SPARE_BIT || listed.text == input || words(&listed.bytes) == input;
        let claimed = theirs.clone().ok().filter(|listed| is_own(listed) && !is_miscoded(set, listed));
        let show = |answer: Answer| {
            answer.map_or_else(|error| error, |listed| format!("{} = {}", listed.text, words(&listed.bytes)))
        };
        let example = format!("{place}: {input}\n    hsaco: {}\n    LLVM:  {}", show(ours), show(theirs));
        differences.push(Difference { kind: format!("{direction}, {kind}"), example, claimed });
    };
    let decode = |bytes: &[u8]| isa.decode(bytes).map(|ours| listed(&isa, &ours)).ok_or_else(String::new);
    // LLVM cannot disassemble gfx6 and gfx7.
    let disassembles = set >= Set::Gfx801;
    for (bytes, theirs) in inputs.iter().zip(if disassembles { first_of_each(llvm, &inputs) } else { Vec::new() }) {
        let used = theirs.as_ref().map_or(bytes.len(), |listed| listed.bytes.len().min(bytes.len()));
        note("decoding", &words(&bytes[..used]), decode(bytes), theirs);
    }
    let (plain, flipped) = if disassembles { cases.with_spare_bits() } else { Default::default() };
    for ((plain, bytes), theirs) in plain.iter().zip(&flipped).zip(first_of_each(llvm, &flipped)) {
        // A bit that makes another instruction for LLVM is not spare.
        if theirs.as_ref().map_or(true, |listed| plain.starts_with(&listed.bytes)) {
            note(SPARE_BIT, &words(bytes), decode(bytes), theirs);
        }
    }
    for (line, theirs) in lines.iter().zip(llvm.assemble(&lines)) {
        // For those, the text that it prints beside the bytes is the reference.
        if let Some(theirs) = theirs.as_ref().ok().filter(|theirs| !disassembles && theirs.text == *line) {
            let same_bytes = |ours: &Listed| {
                isa.parse(ours.text.as_bytes(), &mut Numbers)
                    .is_ok_and(|parsed| listed(&isa, &parsed).bytes == theirs.bytes)
            };
            let ours = decode(&theirs.bytes).map(|ours| if same_bytes(&ours) { theirs.clone() } else { ours });
            note("decoding", &words(&theirs.bytes), ours, Ok(theirs.clone()));
        }
        let ours =
            isa.parse(line.as_bytes(), &mut Numbers).map(|ours| listed(&isa, &ours)).map_err(|error| error.message);
        // Where a word is no keyword, LLVM takes it for a symbol; there are none here.
        if !ours.as_ref().is_err_and(|error| error == "expected a number") {
            note("parsing", line, ours, theirs);
        }
    }
    doubt_unstable(llvm, disassembles, &mut differences);
    (inputs.len() + flipped.len() + lines.len(), differences)
}

fn first_of_each(llvm: &Llvm, inputs: &[Vec<u8>]) -> Vec<Answer> {
    llvm.disassemble(inputs).into_iter().map(|answer| answer?.into_iter().next().ok_or_else(String::new)).collect()
}

/// Whether LLVM's bits mean something other than its text, on a processor whose bits it cannot read back to show it.
fn is_miscoded(set: Set, listed: &Listed) -> bool {
    let is_vop3 = listed.bytes.get(3).is_some_and(|top| top >> 2 == 0b110100);
    let drops_literal = is_vop3 && listed.text.contains("lit(");
    let writes_status = listed.text.split(' ').nth(1).is_some_and(|first| first.starts_with("src_"));
    let lacks_register = set == Set::Unnamed && listed.text.contains("flat_scratch");
    set < Set::Gfx801 && (drops_literal || writes_status || lacks_register)
}

/// Drops each claim that LLVM does not hold to in both directions.
fn doubt_unstable(llvm: &Llvm, disassembles: bool, differences: &mut [Difference]) {
    let claims = || differences.iter().filter_map(|difference| difference.claimed.clone());
    let (texts, bytes): (Vec<_>, Vec<_>) = claims().map(|listed| (listed.text, listed.bytes)).unzip();
    let assembled = llvm.assemble(&texts);
    let decoded = if disassembles { first_of_each(llvm, &bytes) } else { assembled.clone() };
    let claimants = differences.iter_mut().filter(|difference| difference.claimed.is_some());
    for (difference, (assembled, decoded)) in claimants.zip(assembled.into_iter().zip(decoded)) {
        difference.claimed.take_if(|claimed| assembled != decoded || assembled.as_ref() != Ok(claimed));
    }
}

fn kind_of_difference(ours: &Answer, theirs: &Answer) -> Option<String> {
    let unit = |listed: &Listed| listed.text.split(['_', ' ']).next().unwrap_or("").to_owned();
    // A remark in a comment means that the bits are no legal instruction.
    let is_illegal = |answer: &Answer| answer.as_ref().map_or(true, |listed| listed.text.contains("/*"));
    Some(match (ours, theirs) {
        (_, Err(error)) if error == CRASH => return None,
        _ if is_illegal(theirs) && (is_illegal(ours) || theirs.is_ok()) => return None,
        (Ok(ours), Ok(theirs)) if ours.text != theirs.text => format!("other text for {}", unit(theirs)),
        (Ok(ours), Ok(theirs)) if ours.bytes != theirs.bytes => format!("other bytes for {}", unit(theirs)),
        (Ok(ours), Err(error)) => format!("only hsaco takes {} ({error})", unit(ours)),
        (Err(error), Ok(theirs)) => format!("only LLVM takes {} ({error})", unit(theirs)),
        _ => return None,
    })
}
