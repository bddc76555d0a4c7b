//! `clang`, for assembly: its driver's command line becomes one for `mc` for each source, and one for `ld`.

mod plan;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hsaco_asm::Preprocessor;
use hsaco_io::{FileId, Kind, Output};
use plan::{Item, Language, Plan};

use crate::tool::discard_output;
use crate::{Console, Failure, Tool, ld, mc};

pub const CC: Tool = Tool {
    command: "cc",
    llvm_names: &["clang", "amdclang++"],
    about: "Assemble and link, like clang -x assembler",
    run,
};

fn run(words: &[OsString], console: &mut Console) -> Result<(), Failure> {
    let plan = Plan::read(words, console)?;
    if let Some(output) = plan.output.as_ref().filter(|output| *output != Path::new("-"))
        && FileId::is_among(output, plan.sources().map(|(path, _)| path))
    {
        return Err(Failure::in_file(output, "the output would overwrite this input"));
    }
    if plan.links { assemble_and_link(&plan, console) } else { assemble_each(&plan, console) }
}

fn assemble_each(plan: &Plan, console: &mut Console) -> Result<(), Failure> {
    if plan.output.is_some() && plan.sources().count() > 1 {
        return Err(Failure::Message("with -c, -o can name the object of only one source".into()));
    }
    if plan.sources().next().is_none() {
        return Err(Failure::Message("-c needs a source: name it *.s, or put -x assembler before it".into()));
    }
    for (source, language) in plan.sources() {
        let beside = Path::new(source.file_name().unwrap_or_default()).with_extension("o");
        let output = plan.output.as_ref().unwrap_or(&beside);
        let object = assemble(plan, source, language, console).inspect_err(|_| discard_output(output, source))?;
        if output == Path::new("-") {
            console.out.write_all(&object)?;
        } else {
            // Unlike llvm-mc, clang makes a new file.
            Output::write(output, &object).map_err(|error| Failure::in_file(output, error))?;
        }
    }
    Ok(())
}

fn assemble_and_link(plan: &Plan, console: &mut Console) -> Result<(), Failure> {
    let (mut words, mut objects) = (vec![OsString::from("--no-undefined"), "-shared".into()], HashMap::new());
    for item in &plan.items {
        match item {
            Item::Source(source, language) => {
                let name = if source == Path::new("-") { PathBuf::from("<stdin>") } else { source.clone() };
                objects.insert(name.clone(), assemble(plan, source, *language, console)?);
                words.push(name.into());
            }
            Item::ForLinker(word) => words.push(word.clone()),
        }
    }
    words.extend(["-o".into(), plan.output.clone().unwrap_or("a.out".into()).into()]);
    ld::link_with(&words, objects, console)
}

fn assemble(plan: &Plan, source: &Path, language: Language, console: &mut Console) -> Result<Vec<u8>, Failure> {
    let mut settings = mc::Settings::read(&plan.for_assembler, console)?;
    settings.input = source.into();
    let (target, file) = (settings.target(console)?, mc::open(source)?);
    if Kind::of(&file) != Kind::Unknown {
        return Err(Failure::in_file(source, "it is no assembly source"));
    }
    let preprocessor = match language {
        Language::Assembly => Preprocessor::Unexpected,
        Language::AssemblyWithCpp => {
            refuse_macros(&plan.macros, source, &hsaco_io::text::decode(&file))?;
            Preprocessor::Expected
        }
    };
    let outcome = mc::translate(&settings, target, &file, preprocessor, console)?;
    if outcome.failed { Err(Failure::Reported) } else { Ok(outcome.product) }
}

/// The preprocessor would replace the names that `-D` defines.
fn refuse_macros(macros: &[String], source: &Path, text: &[u8]) -> Result<(), Failure> {
    for word in text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_') {
        if let Some(name) = macros.iter().find(|name| name.as_bytes() == word) {
            let help = format!("assemble what this prints: cpp -undef -x assembler-with-cpp -D… {}", source.display());
            let cause = format!("'{name}' is a macro for the C preprocessor, which hsaco does not run; {help}");
            return Err(Failure::in_file(source, cause));
        }
    }
    Ok(())
}
