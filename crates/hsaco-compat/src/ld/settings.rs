//! What a command line of `ld` asks for.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use clap_lex::OsStrExt;
use hsaco_link::{Inclusion, Options, Product, Strip, Unresolved};

use super::flags::{Action, OPTIONS};
use crate::options::Argument;
use crate::{Console, Failure};

#[derive(Default)]
pub struct Settings {
    pub options: Options,
    pub inputs: Vec<Wanted>,
    /// How the next input will be treated.
    pub next: Wanted,
    pub folders: Vec<PathBuf>,
    pub scripts: Vec<PathBuf>,
    pub output: PathBuf,
    pub warnings: Warnings,
    pub is_pie: bool,
    pub is_relocatable: bool,
    /// Without a flag, it depends on the kind of output.
    pub refuses_undefined: Option<bool>,
    pub prints_version: bool,
    pub only_version: bool,
}

#[derive(Clone, Default)]
pub struct Wanted {
    /// A path, or what follows `-l`.
    name: OsString,
    is_library: bool,
    pub is_static: bool,
    pub inclusion: Inclusion,
    pub as_needed: bool,
}

#[derive(Clone, Copy, Default)]
pub enum Warnings {
    #[default]
    Shown,
    Hidden,
    Fatal,
}

impl Settings {
    pub fn read(words: &[OsString], console: &mut Console) -> Result<Self, Failure> {
        let options = Options { product: Product::Executable, ..Options::default() };
        let mut settings = Self { options, output: "a.out".into(), ..Self::default() };
        for argument in OPTIONS.parse(words, console)? {
            match argument {
                Argument::Input(name) => settings.inputs.push(Wanted { name, ..settings.next }),
                Argument::Flag(Action::Set(set), _) => set(&mut settings),
                Argument::Flag(Action::Read(read), value) => read(&mut settings, value).map_err(Failure::Message)?,
                Argument::Path(Action::Path(set), path) => set(&mut settings, path),
                Argument::Flag(..) | Argument::Path(..) => unreachable!("each kind of flag is made with its action"),
            }
        }
        if settings.prints_version || settings.only_version {
            // Build systems know lld by these words.
            let version = console.llvm_version();
            writeln!(console.out, "hsaco LLD {version} (compatible with GNU linkers)")?;
            if settings.only_version || settings.inputs.is_empty() {
                return Err(Failure::Answered);
            }
        }
        settings.complete().map_err(Failure::Message)?;
        Ok(settings)
    }

    pub fn add_library(&mut self, name: PathBuf) {
        self.inputs.push(Wanted { name: name.into(), is_library: true, ..self.next });
    }

    /// Settles what depends on several flags.
    fn complete(&mut self) -> Result<(), String> {
        let options = &mut self.options;
        let is_shared = options.product == Product::Shared;
        let clashes = [
            (is_shared && self.is_pie, "-shared and -pie"),
            (self.is_relocatable && is_shared, "-r and -shared"),
            (self.is_relocatable && self.is_pie, "-r and -pie"),
            (options.strip == Strip::All && options.emit_relocations, "--strip-all and --emit-relocs"),
        ];
        if let Some((_, flags)) = clashes.iter().find(|(clashes, _)| *clashes) {
            return Err(format!("{flags} may not be used together"));
        }
        if self.inputs.is_empty() {
            return Err("no input files".into());
        }
        if self.is_relocatable {
            // Its relocations need the symbols.
            (options.product, options.strip) = (Product::Relocatable, Strip::Nothing);
        } else if self.is_pie {
            options.product = Product::Pie;
        }
        if !self.refuses_undefined.unwrap_or(!is_shared) {
            options.unresolved = Unresolved::Nothing;
        }
        options.common_page_size = options.common_page_size.min(options.max_page_size);
        for script in &self.scripts {
            let in_folders = self.folders.iter().map(|folder| folder.join(script));
            let path = [script.clone()].into_iter().chain(in_folders).find(|path| path.exists());
            let text = fs::read(path.as_ref().unwrap_or(script));
            let text = text.map_err(|error| format!("cannot read the script {}: {error}", script.display()))?;
            let text = hsaco_io::text::decode(&text);
            options
                .script
                .read(&String::from_utf8_lossy(&text))
                .map_err(|cause| format!("{}:{cause}", script.display()))?;
        }
        Ok(())
    }

    /// The path of an input.
    pub fn find(&self, wanted: &Wanted) -> Result<PathBuf, Failure> {
        if !wanted.is_library {
            return Ok(wanted.name.clone().into());
        }
        let name = &*wanted.name;
        let with_ending = |ending: &str| OsString::from_iter(["lib".as_ref(), name, ending.as_ref()]);
        let names = match name.strip_prefix(":") {
            Some(exact) => vec![exact.to_owned()],
            None if wanted.is_static || self.is_relocatable => vec![with_ending(".a")],
            None => vec![with_ending(".so"), with_ending(".a")],
        };
        let mut paths = self.folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        paths
            .find(|path| path.exists())
            .ok_or_else(|| Failure::Message(format!("unable to find library -l{}", name.display())))
    }
}
