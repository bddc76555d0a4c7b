//! `clang-offload-bundler`.

mod archive;
mod host_object;
mod id;
mod options;
mod read;
mod text;

use std::ffi::OsString;
use std::io;
use std::path::Path;

use hsaco_container::compressed::{Compression, Method};
use hsaco_container::{Format, plain};
use hsaco_elf::Elf;
use hsaco_io::text::file_name_part;
use hsaco_io::{FileId, Kind, Loaded, Overwritten, Region};
use id::Id;
use options::{FileType, Mode, Settings};
use read::Input;

use crate::{Console, Failure, Tool};

pub const BUNDLER: Tool = Tool {
    command: "bundler",
    llvm_names: &["clang-offload-bundler"],
    about: "As clang-offload-bundler: bundle, unbundle and list",
    run,
};

const VERSION_VARIABLE: &str = "COMPRESSED_BUNDLE_FORMAT_VERSION";
const DEFAULT_LEVEL: i32 = 3;

fn run(words: &[OsString], console: &mut Console) -> Result<(), Failure> {
    let settings = Settings::parse(words, console)?;
    if settings.mode == Mode::Bundle {
        return write_outputs(vec![bundle_files(&settings, console)?.into()], &settings, console);
    }
    let input = Input::open(&settings.inputs[0], settings.file_type)?;
    let outputs = match (settings.mode, settings.file_type) {
        (Mode::List, _) => {
            for id in input.ids()? {
                writeln!(console.out, "{id}")?;
            }
            return Ok(());
        }
        (_, FileType::Archive) => unbundle_archive(&input, &settings)?,
        _ => unbundle(&input, &settings, console)?,
    };
    input.file.verify().map_err(|error| input.failure(error))?;
    write_outputs(outputs, &settings, console)
}

/// If one cannot be written, none stays.
fn write_outputs(mut outputs: Vec<Region>, settings: &Settings, console: &mut Console) -> Result<(), Failure> {
    if settings.outputs.iter().any(|path| FileId::is_among(path, &settings.inputs)) {
        // Their bytes may still lie in the input.
        for contents in &mut outputs {
            let copy = contents.with_bytes(<[u8]>::to_vec);
            *contents = copy.map_err(|error| Failure::in_file(&settings.inputs[0], error))?.into();
        }
    }
    // The input is emptied last, when nothing else can fail.
    let mut outputs: Vec<_> = settings.outputs.iter().zip(outputs).collect();
    outputs.sort_by_cached_key(|(path, _)| FileId::is_among(path, &settings.inputs));
    let mut written = Vec::new();
    for (path, contents) in outputs {
        if path == Path::new("-") {
            contents
                .with_bytes(|bytes| console.out.write_all(bytes))
                .map_err(|error| Failure::in_file(path, error))??;
            continue;
        }
        let mut output = Overwritten::create(path).map_err(|error| Failure::in_file(path, error))?;
        contents
            .copy_to(output.file())
            .and_then(|()| contents.verify())
            .map_err(|error| Failure::in_file(path, error))?;
        written.push(output);
    }
    written.into_iter().for_each(Overwritten::finish);
    Ok(())
}

fn bundle_files(settings: &Settings, console: &mut Console) -> Result<Vec<u8>, Failure> {
    let mut inputs = Vec::new();
    for path in &settings.inputs {
        inputs.push(Loaded::open(path).map_err(|error| Failure::in_file(path, error))?);
    }
    let bundle = bundle(&inputs, settings, console);
    for (input, path) in inputs.iter().zip(&settings.inputs) {
        input.verify().map_err(|error| Failure::in_file(path, error))?;
    }
    bundle
}

fn bundle(inputs: &[Loaded], settings: &Settings, console: &mut Console) -> Result<Vec<u8>, Failure> {
    let ids: Vec<String> = settings.targets.iter().map(Id::to_string).collect();
    let mut entries: Vec<(&str, &[u8])> = ids.iter().zip(inputs).map(|(id, input)| (&**id, &**input)).collect();
    let host = settings.targets.iter().position(Id::is_host).filter(|_| settings.file_type == FileType::Object);
    let mut bundle = Vec::new();
    match (settings.file_type, host.map(|host| (host, Kind::of(&inputs[host])))) {
        (_, Some((host, Kind::HostElf | Kind::CodeObject))) => {
            entries[host].1 = host_object::HOST_ENTRY;
            let bundled = Elf::parse(&inputs[host]).and_then(|elf| host_object::add_entries(&elf, &entries));
            return bundled.map_err(|error| Failure::in_file(&settings.inputs[host], error));
        }
        (_, Some((host, Kind::Coff | Kind::Pe))) => return Err(Failure::in_file(&settings.inputs[host], NO_COFF)),
        (FileType::Text(comment), _) => bundle = text::write(&entries, comment),
        _ => plain::write(&entries, settings.align, &mut bundle)?,
    }
    if !settings.compress {
        return Ok(bundle);
    }
    let compression = Compression { version: format_version(console)?, method: Method::Zstd };
    let level = settings.level.unwrap_or(DEFAULT_LEVEL);
    compression.pack(&bundle, level).map_err(|error| Failure::Message(format!("cannot compress the bundle: {error}")))
}

const NO_COFF: &str = "a COFF host object cannot be rewritten; only its device entries can be read";

fn format_version(console: &mut Console) -> io::Result<u16> {
    Ok(match std::env::var(VERSION_VARIABLE).as_deref() {
        Ok("2") => 2,
        Ok("3") | Err(_) => 3,
        Ok(other) => {
            console.warning(format_args!("{VERSION_VARIABLE} is '{other}', not 2 or 3; writing version 3"))?;
            3
        }
    })
}

/// The contents of each target's output.
fn unbundle(input: &Input, settings: &Settings, console: &mut Console) -> Result<Vec<Region>, Failure> {
    let mut found: Vec<(Option<Region>, usize)> = vec![(None, 0); settings.targets.len()];
    let mut is_bundled = false;
    for entries in input.entries()? {
        let entries = entries?;
        is_bundled = true;
        for (target, (first, count)) in settings.targets.iter().zip(&mut found) {
            let Some(data) = entries.find(target, settings.hip_is_openmp) else { continue };
            *count += 1;
            if first.is_none() {
                let is_the_object = target.is_host() && entries.format == Format::Sections;
                *first = Some(if is_the_object { without_entries(input)? } else { data.clone() });
            }
        }
    }
    let results = settings.targets.iter().zip(&found);
    let missing: Vec<String> =
        results.clone().filter(|(_, (_, count))| *count == 0).map(|(id, _)| id.to_string()).collect();
    if !missing.is_empty() && !settings.allow_missing {
        return Err(Failure::Message(format!("Can't find bundles for {}", missing.join(", "))));
    }
    let mut outputs = Vec::new();
    for (target, (first, count)) in results {
        if *count > 1 && !target.is_host() {
            console.warning(format_args!(
                "{count} bundles hold {target}, and the first is written; `hsaco extract` writes all"
            ))?;
        }
        outputs.push(match first {
            Some(data) => data.clone(),
            // A file that was never bundled is all the host's.
            None if target.is_host() && !is_bundled => input.file.clone(),
            None if target.is_host() => return Err(Failure::Message("Can't find bundle for the host target".into())),
            None => Vec::new().into(),
        });
    }
    Ok(outputs)
}

fn without_entries(input: &Input) -> Result<Region, Failure> {
    let bytes = input.file.load().map_err(|error| input.failure(error))?;
    let elf = Elf::parse(&bytes).map_err(|_| input.failure(NO_COFF))?;
    Ok(host_object::remove_entries(&elf).map_err(|error| input.failure(error))?.into())
}

/// For each target, an archive of the entries that serve it.
fn unbundle_archive(input: &Input, settings: &Settings) -> Result<Vec<Region>, Failure> {
    if input.kind()? != Kind::Archive {
        return Err(input.failure("it is not an archive"));
    }
    let mut archives: Vec<Vec<(String, Loaded)>> = settings.targets.iter().map(|_| Vec::new()).collect();
    for entries in input.entries()? {
        let entries = entries?;
        if let Some((a, b)) = Id::first_conflict(&entries.ids).filter(|_| settings.check_archive) {
            return Err(Failure::Message(format!("conflicting TargetIDs [{a}, {b}] found in {}", entries.origin)));
        }
        let member = Path::new(entries.origin.members.last().map_or("", String::as_str));
        let stem = member.file_stem().unwrap_or_default().to_string_lossy();
        for (id, (spelled, data)) in entries.ids.iter().zip(&entries.contents).filter(|(id, _)| !id.is_host()) {
            let extension = if id.architecture().starts_with("nvptx") { "cubin" } else { "bc" };
            let name = format!("{0}-{1}{0}.{extension}", file_name_part(&stem, ""), file_name_part(spelled, ""));
            for (target, members) in settings.targets.iter().zip(&mut archives) {
                if id.serves(target, settings.hip_is_openmp) {
                    members.push((name.clone(), data.load().map_err(|error| input.failure(error))?));
                }
            }
        }
    }
    let mut outputs = Vec::new();
    for (target, members) in settings.targets.iter().zip(&archives) {
        if members.is_empty() && !settings.allow_missing {
            return Err(input.failure(format_args!("no compatible code object found for the target '{target}'")));
        }
        outputs.push(archive::write(members).into());
    }
    Ok(outputs)
}
