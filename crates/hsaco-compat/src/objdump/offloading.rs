//! `--offloading`: writes the entries of bundles under LLVM's file names, and lists offload binaries.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use hsaco_container::{Bundle, Damage, Format, Found, Image, Origin, Payload, Row, Search};
use hsaco_gpu::TargetId;
use hsaco_io::text::file_name_part;
use hsaco_io::{Fault, Output, Region};

use super::options::Settings;
use crate::{Console, Failure};

/// By their numbers.
const IMAGE_KINDS: [&str; 6] = ["<none>", "elf", "llvm ir", "cubin", "fatbinary", "ptx"];

#[derive(Default)]
pub struct Unpacker {
    written: HashSet<PathBuf>,
}

impl Unpacker {
    /// Goes on past damage, and reports it at the end.
    pub fn unpack(&mut self, search: Search, settings: &Settings, console: &mut Console) -> Result<(), Failure> {
        let (mut images, mut damages) = (0, Vec::new());
        for bundle in search {
            let bundle = match bundle {
                Ok(bundle) => bundle,
                Err(damage) => {
                    damages.push(damage);
                    continue;
                }
            };
            if bundle.format() == Format::OffloadBinary {
                for image in bundle.table().iter().flatten().filter_map(|row| row.image.as_ref()) {
                    print_image(images, image, console)?;
                    images += 1;
                }
            }
            for part in parts(&bundle.clone().checking_hashes()) {
                match part {
                    Ok((row, data)) if is_wanted(&row, settings) => self.write(&bundle, &row, &data, console)?,
                    Ok(_) => {}
                    Err(damage) => damages.push(damage),
                }
            }
        }
        let failed = !damages.is_empty();
        for damage in damages {
            console.error(explain(damage))?;
        }
        if failed { Err(Failure::Reported) } else { Ok(()) }
    }

    fn write(&mut self, bundle: &Bundle, row: &Row, data: &Region, console: &mut Console) -> Result<(), Failure> {
        let path = self.name(&bundle.origin, bundle.index, row);
        write_file(&path, data).map_err(|error| Failure::in_file(&path, error))?;
        // LLVM only lists an offload binary, and standard output stays as it has it.
        let stream = if bundle.format() == Format::OffloadBinary { &mut *console.err } else { &mut *console.out };
        Ok(writeln!(stream, "Extracting offload bundle: {}", path.display())?)
    }

    /// Beside the input or, for a member of an archive, in the current folder.
    fn name(&mut self, origin: &Origin, bundle: usize, row: &Row) -> PathBuf {
        let mut name: OsString = match origin.members.last() {
            Some(member) => file_name_part(member.rsplit(['/', '\\']).next().unwrap_or(member), "").into(),
            None => Path::as_os_str(&origin.path).to_owned(),
        };
        let target = row.target.as_ref().map(TargetId::to_string).unwrap_or_default();
        let id = if row.id.is_empty() { format!("amdgcn-amd-amdhsa--{target}") } else { row.id.clone() };
        name.push(format!(".{bundle}.{}", file_name_part(&id, if cfg!(windows) { "" } else { ":" })));
        let (mut path, mut copy) = (PathBuf::from(&name), 1);
        while !self.written.insert(path.clone()) {
            copy += 1;
            path = PathBuf::from(&name);
            path.as_mut_os_string().push(format!(".{copy}"));
        }
        path
    }
}

fn write_file(path: &Path, data: &Region) -> io::Result<()> {
    let mut output = Output::replacing_link(path)?;
    data.copy_to(output.file())?;
    data.verify()?;
    output.finish()
}

/// What is written of a bundle: as LLVM does, every entry of a real one, and of the other formats the code.
fn parts(bundle: &Bundle) -> Vec<Found<(Row, Region)>> {
    if let Format::Plain | Format::Compressed(_) = bundle.format() {
        let (rows, unpacked) = match bundle.unpacked() {
            Ok(contents) => contents,
            Err(damage) => return vec![Err(damage)],
        };
        let mut parts = Vec::new();
        for row in rows {
            parts.push(match row.data_in(&unpacked) {
                Ok(data) => Ok((row, data)),
                Err(fault) => Err(bundle.damage(fault)),
            });
        }
        return parts;
    }
    let is_listed_only = bundle.format() == Format::OffloadBinary;
    let entries = bundle.entries().into_iter().filter(|entry| match entry {
        Ok(entry) => entry.payload == Payload::CodeObject || !is_listed_only,
        // LLVM lists an image whatever it holds.
        Err(damage) => matches!(damage.fault, Fault::Cut { .. }) || !is_listed_only,
    });
    entries.map(|entry| entry.map(|entry| (entry.row, entry.data))).collect()
}

fn is_wanted(row: &Row, settings: &Settings) -> bool {
    let Some(name) = &settings.arch_name else { return true };
    let (architecture, wanted) = (row.id.split('-').nth(1), hsaco_gpu::target::from_file(name));
    architecture == Some(name)
        || row
            .target
            .as_ref()
            .is_some_and(|target| target.processor_name() == wanted.processor_name() && target.runs_on(&wanted))
}

fn print_image(number: usize, image: &Image, console: &mut Console) -> Result<(), Failure> {
    let kind = IMAGE_KINDS.get(usize::from(image.kind)).unwrap_or(&IMAGE_KINDS[0]);
    writeln!(console.out, "\nOFFLOADING IMAGE [{number}]:")?;
    for (key, value) in
        [("kind", *kind), ("arch", &image.arch), ("triple", &image.triple), ("producer", image.producer_name())]
    {
        writeln!(console.out, "{key:16}{value}")?;
    }
    Ok(())
}

/// LLVM's words, then the cause.
fn explain(Damage { origin, offset, fault }: Damage) -> String {
    let words = match fault {
        Fault::Cut { .. } => "The end of the file was unexpectedly encountered",
        _ => "Invalid data was encountered while parsing the file",
    };
    let place = offset.map(|offset| format!("offset {offset:#x}: ")).unwrap_or_default();
    format!("'{origin}': while extracting offloading files: {words}: {place}{fault}")
}
