//! The jobs that read finished code, in any container.

use hsaco::analysis::{self, Inputs, Machine, Verdict};
use hsaco::lint::Linter;
use hsaco_analysis::code_objects;
use hsaco_container::{Entry, Found};
use hsaco_disasm::{Listing, Printer};
use hsaco_elf::Elf;
use hsaco_io::text::printable;

use crate::guard::on_threads;
use crate::input::File;
use crate::options::Options;
use crate::outcome::{Outcome, Refusal};

pub fn list(file: &File, options: &Options, outcome: &mut Outcome) -> Result<(), Refusal> {
    for found in code_objects(&inputs(file, options)) {
        match found {
            Ok(entry) => outcome.add_object(&entry, None),
            Err(damage) => outcome.error(damage),
        }
    }
    Ok(())
}

pub fn extract(file: &File, options: &Options, outcome: &mut Outcome) -> Result<(), Refusal> {
    for found in code_objects(&inputs(file, options)) {
        match found.and_then(|entry| Ok((entry.read(|bytes| Ok::<_, Refusal>(bytes.to_vec()))?, entry))) {
            Ok((data, entry)) => outcome.add_object(&entry, Some(data)),
            Err(damage) => outcome.error(damage),
        }
    }
    Ok(())
}

pub fn disassemble(file: &File, options: &Options, outcome: &mut Outcome) -> Result<(), Refusal> {
    let (printer, mut text) = (Printer::default(), Vec::new());
    let listed: Vec<_> = on_threads(options.threads, || {
        code_objects(&inputs(file, options))
            .map(|found| append_listing(&found?, options, &printer, &mut text))
            .collect()
    })?;
    listed.into_iter().filter_map(Result::err).for_each(|damage| outcome.error(damage));
    outcome.set_data(text);
    Ok(())
}

fn append_listing(entry: &Entry, options: &Options, printer: &Printer, text: &mut Vec<u8>) -> Found<()> {
    entry.read(|bytes| -> Result<(), Refusal> {
        let mut listing = Listing::new(Elf::parse(bytes)?, |name| options.wants_kernel(name))?;
        if listing.is_empty() {
            return Ok(());
        }
        listing.encodings = options.encoding;
        let gap = if text.is_empty() { "" } else { "\n" };
        listing.heading = format!("{gap}; {}\n", printable(&entry.title()));
        Ok(printer.write(&[listing], text)?)
    })
}

pub fn kernels(file: &File, options: &Options, outcome: &mut Outcome) -> Result<(), Refusal> {
    let mut json = Vec::new();
    let inventory = on_threads(options.threads, || {
        let inventory = with_inputs(file, options, analysis::kernels);
        inventory.write_json(&mut json).map(|()| inventory)
    })??;
    inventory.damage.iter().for_each(|damage| outcome.error(damage));
    inventory.kernels().for_each(|(object, kernel)| outcome.add_kernel(kernel, object.target.as_ref()));
    outcome.set_data(json);
    Ok(())
}

pub fn check(file: &File, options: &Options, outcome: &mut Outcome) -> Result<(), Refusal> {
    if options.gpus.is_empty() {
        return Err("name a GPU with --gpu=GPU".into());
    }
    let mut machine = Machine::with_gpus(&options.gpus);
    if let Some(release) = options.rocm {
        machine = machine.rocm(release);
    }
    let inputs = Inputs::bytes(&file.name, file.bytes.to_vec());
    let check = on_threads(options.threads, || analysis::check_on(&inputs, &machine))?;
    check.damage.iter().for_each(|damage| outcome.error(damage));
    check.unread.iter().for_each(|database| outcome.warn(database));
    for Verdict { origin, gpu, .. } in check.verdicts.iter().filter(|verdict| !verdict.runs) {
        outcome.warn(format_args!("{origin}: it does not load on {gpu}"));
    }
    if check.verdicts.is_empty() {
        outcome.warn(format_args!("{}: it has no GPU code", file.name));
    }
    outcome.answer(check.passes());
    let mut json = serde_json::to_value(&check)?;
    json["passes"] = check.passes().into();
    outcome.set_data(serde_json::to_vec(&json)?);
    Ok(())
}

pub fn lint(file: &File, options: &Options, outcome: &mut Outcome) -> Result<(), Refusal> {
    let mut linter = Linter::new().pedantic(options.pedantic).wave64(options.wave64);
    linter = options.allowed.iter().copied().fold(linter, Linter::allow);
    linter = options.denied.iter().copied().fold(linter, Linter::deny);
    linter = options.definitions.iter().fold(linter, |linter, (name, value)| linter.define(name, *value));
    if !options.include_folders.is_empty() {
        linter = linter.include_folders(&options.include_folders);
    }
    let report = on_threads(options.threads, || with_inputs(file, options, |inputs| linter.check(inputs)))?;
    report.damage.iter().for_each(|damage| outcome.error(damage));
    report.findings.iter().for_each(|finding| outcome.add_finding(finding));
    for part in &report.unchecked {
        outcome.warn(format_args!("{} was not checked: {}", part.kernel.as_ref().unwrap_or(&part.file), part.reason));
    }
    if report.checked == 0 && report.damage.is_empty() && report.findings.is_empty() {
        outcome.error(format_args!("{}: there is no code to check", file.name));
    }
    outcome.answer(report.passes());
    outcome.set_data(serde_json::to_vec(&report)?);
    Ok(())
}

fn inputs<'a>(file: &File, options: &Options) -> Inputs<'a> {
    Inputs::bytes(&file.name, file.bytes.to_vec()).only_gpus(&options.gpus)
}

fn with_inputs<T>(file: &File, options: &Options, work: impl FnOnce(&Inputs) -> T) -> T {
    work(&inputs(file, options).only_kernels(&|name| options.wants_kernel(name.as_bytes())))
}
