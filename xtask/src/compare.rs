//! Puts the same random instructions through hsaco and `llvm-mc`, in both directions.

use std::collections::BTreeMap;
use std::error::Error;

use hsaco_isa::{Instruction, Isa, Numbers, Processor};
use hsaco_table::{Mode, Row, Set};
use rayon::prelude::*;

use crate::cases::{Cases, text_of};
use crate::llvm::{CRASH, Listed, Llvm};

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
    /// Also compare the text for bits that LLVM decodes to something that it would not assemble.
    #[arg(long)]
    illegal: bool,
}

/// A difference: its kind, and an example.
type Difference = (String, String);

pub fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let mut rows = crate::files::read_all_rows()?;
    rows.retain(|row| row.family.contains(&options.only) || row.name.contains(&options.only));
    let usual = || Set::ALL.iter().map(|set| set.processor().to_owned()).collect();
    let mut jobs = Vec::new();
    for name in if options.processors.is_empty() { usual() } else { options.processors.clone() } {
        let set = Processor::named(&name).ok_or_else(|| format!("no processor is called {name}"))?.set();
        jobs.extend(set.modes().into_iter().map(|mode| (set, Llvm { processor: name.clone(), mode })));
    }
    let results: Vec<_> = jobs.par_iter().map(|(set, llvm)| compare(&rows, *set, llvm, options)).collect();
    let mut kinds: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (kind, example) in results.iter().flat_map(|result| &result.1) {
        kinds.entry(kind).or_default().push(example);
    }
    for (kind, examples) in &kinds {
        println!("{kind}: {}", examples.len());
        examples
            .iter()
            .step_by(examples.len().div_ceil(options.show.max(1)))
            .take(options.show)
            .for_each(|example| println!("  {example}"));
    }
    let differences: usize = kinds.values().map(Vec::len).sum();
    println!("{} cases, {differences} differences", results.iter().map(|result| result.0).sum::<usize>());
    Ok(())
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
    let inputs: Vec<Vec<u8>> = (0..options.rounds).flat_map(|_| cases.random_bytes()).collect();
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
    let mut note = |direction: &str, input: &str, ours: Result<Listed, String>, theirs: Result<Listed, String>| {
        if let Some(kind) = kind_of_difference(&ours, &theirs) {
            let show = |answer: Result<Listed, String>| {
                answer.map_or_else(|error| error, |listed| format!("{} = {}", listed.text, words(&listed.bytes)))
            };
            differences.push((
                format!("{direction}, {kind}"),
                format!("{place}: {input}\n    hsaco: {}\n    LLVM:  {}", show(ours), show(theirs)),
            ));
        }
    };
    // LLVM cannot disassemble gfx6 and gfx7.
    let answers = if set >= Set::Gfx801 { llvm.disassemble(&inputs) } else { Vec::new() };
    let theirs =
        answers.into_iter().map(|answer| answer.and_then(|listed| listed.into_iter().next().ok_or_else(String::new)));
    let ours = decoded.iter().map(|ours| ours.as_ref().map(|ours| listed(&isa, ours)).ok_or_else(String::new));
    let differing: Vec<_> = inputs.iter().zip(ours.zip(theirs)).filter(|(_, (ours, theirs))| ours != theirs).collect();
    let texts = differing.iter().map(|(_, (ours, theirs))| {
        theirs.as_ref().or(ours.as_ref()).map_or(String::new(), |listed| listed.text.clone())
    });
    for ((bytes, (ours, theirs)), legal) in differing.iter().cloned().zip(llvm.assemble(&texts.collect::<Vec<_>>())) {
        if legal.is_ok() || options.illegal {
            note("decoding", &words(bytes), ours, theirs);
        }
    }
    for (line, theirs) in lines.iter().zip(llvm.assemble(&lines)) {
        let ours =
            isa.parse(line.as_bytes(), &mut Numbers).map(|ours| listed(&isa, &ours)).map_err(|error| error.message);
        // Where a word is no keyword, LLVM takes it for a symbol; there are none here.
        if !ours.as_ref().is_err_and(|error| error == "expected a number") {
            note("parsing", line, ours, theirs);
        }
    }
    (inputs.len() + lines.len(), differences)
}

fn kind_of_difference(ours: &Result<Listed, String>, theirs: &Result<Listed, String>) -> Option<String> {
    let unit = |listed: &Listed| listed.text.split(['_', ' ']).next().unwrap_or("").to_owned();
    // A remark in a comment means that the bits are no legal instruction.
    let is_illegal =
        |answer: &Result<Listed, String>| answer.as_ref().map_or(true, |listed| listed.text.contains("/*"));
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
