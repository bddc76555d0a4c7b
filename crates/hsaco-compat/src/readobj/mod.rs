//! `readobj` and `readelf`: one program with two default styles.
//!
//! [`walk`] reads a file into [`view::View`]s and notes what is wrong with it. [`gnu`] prints a view as tables;
//! [`structured`] prints it as nested scopes, in LLVM's text or in JSON. Neither of them reads the file.

mod gnu;
mod request;
mod structured;
mod text;
mod view;
mod walk;

use std::ffi::OsString;
use std::path::Path;

use hsaco_elf::Elf;
use hsaco_io::{Kind, Region};
use object::read::archive::ArchiveFile;
use request::{Request, Show, Style};
use structured::Scopes;
use text::Text;
use view::View;
use walk::Walk;

use crate::{Console, Failure, Tool};

pub const READOBJ: Tool = Tool {
    command: "readobj",
    llvm_names: &["llvm-readobj"],
    about: "Show the headers, symbols and notes of an ELF file",
    run: |words, console| run(words, Style::Llvm, console),
};

pub const READELF: Tool = Tool {
    command: "readelf",
    llvm_names: &["llvm-readelf"],
    about: "The same as readobj, in GNU's tables",
    run: |words, console| run(words, Style::Gnu, console),
};

const NOT_ELF: &str = "The file was not recognized as a valid object file: only ELF files can be shown";

fn run(words: &[OsString], style: Style, console: &mut Console) -> Result<(), Failure> {
    let request = Request::parse(words, style, console)?;
    let mut dumper = Dumper { request: &request, out: Scopes::new(Text::new(console), request.layout()) };
    dumper.out.begin_document();
    let outcome = request.inputs.iter().try_for_each(|path| dumper.input(path));
    dumper.out.end_document();
    dumper.out.text.finish()?;
    outcome
}

struct Dumper<'r, 'c, 'a> {
    request: &'r Request,
    out: Scopes<'c, 'a>,
}

/// A file on disk, or a member of an archive.
struct Object<'a> {
    name: String,
    bytes: &'a [u8],
    /// The same bytes, for `--offloading`.
    region: Option<Region>,
    is_member: bool,
}

impl Dumper<'_, '_, '_> {
    fn input(&mut self, path: &Path) -> Result<(), Failure> {
        let shown = if path == Path::new("-") { Path::new("<stdin>") } else { path };
        let file = Region::open(path).map_err(|error| Failure::in_file(shown, error))?;
        file.with_bytes(|bytes| self.file(shown, bytes, &file)).map_err(|error| Failure::in_file(shown, error))?
    }

    fn file(&mut self, shown: &Path, input: &[u8], file: &Region) -> Result<(), Failure> {
        let region = self.request.has(Show::Offloading).then(|| file.clone());
        let whole = Object { name: shown.display().to_string(), bytes: input, region, is_member: false };
        if !input.starts_with(&object::archive::MAGIC) {
            return self.object(whole);
        }
        for member in ArchiveFile::parse(whole.bytes).map_err(|error| damaged_archive(shown, error))?.members() {
            let member = member.map_err(|error| damaged_archive(shown, error))?;
            let (bytes, (offset, size)) =
                (member.data(whole.bytes).map_err(|error| damaged_archive(shown, error))?, member.file_range());
            if Elf::has_magic(bytes) {
                let name = format!("{}({})", whole.name, String::from_utf8_lossy(member.name()));
                let region = whole.region.as_ref().map(|region| region.window(offset, size));
                self.object(Object { name, bytes, region, is_member: true })?;
            }
        }
        Ok(())
    }

    fn object(&mut self, object: Object) -> Result<(), Failure> {
        let Object { name, bytes, region, is_member } = object;
        let path = Path::new(&name);
        let elf = if Elf::has_magic(bytes) {
            Some(Elf::parse(bytes).map_err(|error| Failure::in_file(path, error))?)
        } else if self.request.shows == [Show::Offloading] && Kind::of(bytes).is_container() {
            None
        } else {
            return Err(Failure::in_file(path, NOT_ELF));
        };
        self.out.begin_file();
        if let Some(region) = region {
            let (entries, warnings) = walk::offloading(&name, region);
            self.print(&name, warnings, None)?;
            structured::offloading(&mut self.out, &entries);
        }
        if let Some(elf) = elf {
            let walk = Walk::new(elf, self.request);
            let is_named = is_member || self.request.inputs.len() > 1;
            if self.request.style != Style::Gnu || is_named {
                let summary = walk.summary(&name);
                self.print(&name, walk.take_warnings(), Some((&elf, summary)))?;
            }
            for &show in &self.request.shows {
                for view in walk.views(show) {
                    self.print(&name, walk.take_warnings(), Some((&elf, view)))?;
                }
                self.print(&name, walk.take_warnings(), None)?;
            }
        }
        self.out.end_file();
        match elf.map(|elf| elf.sections()) {
            Some(Err(error)) => {
                Err(Failure::in_file(path, error.within("unable to continue dumping, the file is corrupt")))
            }
            _ => Ok(()),
        }
    }

    fn print(&mut self, name: &str, warnings: Vec<String>, view: Option<(&Elf, View)>) -> Result<(), Failure> {
        for warning in warnings {
            self.out.text.warning(format_args!("'{name}': {warning}"))?;
        }
        match view {
            Some((elf, view)) if self.request.style == Style::Gnu => {
                gnu::print(&mut self.out, elf, self.request, &view)
            }
            Some((elf, view)) => structured::print(&mut self.out, elf, self.request, &view),
            None => {}
        }
        Ok(self.out.text.check()?)
    }
}

fn damaged_archive(path: &Path, error: object::Error) -> Failure {
    Failure::in_file(path, format_args!("truncated or malformed archive: {error}"))
}
