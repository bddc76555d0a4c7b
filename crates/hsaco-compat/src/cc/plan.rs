//! The command line of clang's driver. Its flags are matched by their beginnings, unlike those of LLVM's other tools.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap_lex::OsStrExt;
use hsaco_gpu::{Processor, TargetId, target};

use crate::{Console, Failure, response_file};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Assembly,
    AssemblyWithCpp,
}

/// What the linker gets, in the order of the command line.
pub enum Item {
    Source(PathBuf, Language),
    ForLinker(OsString),
}

#[derive(Default)]
pub struct Plan {
    pub items: Vec<Item>,
    /// Flags of `mc`.
    pub for_assembler: Vec<OsString>,
    /// The names that `-D` defines.
    pub macros: Vec<String>,
    pub output: Option<PathBuf>,
    pub links: bool,
    /// What `-x` says of the inputs that follow.
    language: Option<Language>,
    has_target: bool,
    describes_source: bool,
}

#[derive(Clone, Copy)]
enum Takes {
    Nothing,
    /// The rest of its word.
    Joined,
    /// That, or the next word if there is no rest.
    Value,
}

#[derive(Clone, Copy)]
enum Action {
    /// This word, with the value after it, goes to `mc`.
    Mc(&'static str),
    /// The same for `ld`.
    Ld(&'static str),
    Run(fn(&mut Plan, &OsStr) -> Result<(), String>),
    NoEffect,
}

/// The first row that matches a word counts. Those with no help are not listed.
#[rustfmt::skip]
static FLAGS: &[(&str, Takes, Action, &str)] = {
    use {Action::*, Takes::*};
    &[
    ("-c",                       Nothing, Run(Plan::only_assemble),           "Only assemble"),
    ("-o",                       Value,   Run(Plan::set_output),              "The file to write (default: a.out, or with -c NAME.o)"),
    ("-x",                       Value,   Run(Plan::set_language),            "The next inputs are: assembler, assembler-with-cpp or none"),
    ("-target",                  Value,   Run(Plan::set_triple),              "Such as amdgcn-amd-amdhsa"),
    ("--target=",                Joined,  Run(Plan::set_triple),              "The same"),
    ("-mcpu=",                   Joined,  Run(Plan::set_target_id),           "The GPU, such as gfx90a:xnack-"),
    ("-mwavefrontsize64",        Nothing, Mc("-mattr=+wavefrontsize64"),      "Waves of 64 lanes"),
    ("-mno-wavefrontsize64",     Nothing, Run(Plan::usual_waves),             "The GPU's usual waves"),
    ("-mxnack",                  Nothing, Mc("-mattr=+xnack"),                "As :xnack+ after the GPU"),
    ("-mno-xnack",               Nothing, Mc("-mattr=-xnack"),                "As :xnack-"),
    ("-msramecc",                Nothing, Mc("-mattr=+sramecc"),              "As :sramecc+"),
    ("-mno-sramecc",             Nothing, Mc("-mattr=-sramecc"),              "As :sramecc-"),
    ("-mcumode",                 Nothing, Mc("-mattr=+cumode"),               "A work-group runs on one compute unit"),
    ("-mno-cumode",              Nothing, Mc("-mattr=-cumode"),               "It may run on two"),
    ("-mtgsplit",                Nothing, Mc("-mattr=+tgsplit"),              "Its waves may run on any"),
    ("-mno-tgsplit",             Nothing, Mc("-mattr=-tgsplit"),              "They may not"),
    ("-mcode-object-version=",   Joined,  Mc("-amdhsa-code-object-version="), "4, 5 or 6, unless the source says (default: 6)"),
    ("-I",                       Value,   Mc("-I="),                          "Look for included files in this folder too"),
    ("-D",                       Value,   Run(Plan::define),                  "A macro. A source that uses one is refused."),
    ("-Wa,",                     Joined,  Run(Plan::pass_to_assembler),       "Flags for the assembler, such as -defsym,NAME=1"),
    ("-Xassembler",              Value,   Mc(""),                             "One of those"),
    ("-Wl,",                     Joined,  Run(Plan::pass_to_linker),          "Flags for the linker, with commas between them"),
    ("-Xlinker",                 Value,   Ld(""),                             "One of those"),
    ("-L",                       Value,   Ld("-L"),                           "Look for libraries in this folder"),
    ("-l",                       Value,   Ld("-l"),                           "Link this library"),
    ("-g",                       Joined,  Run(Plan::set_debug),               "Describe the lines of the source to debuggers"),
    ("-fdebug-compilation-dir=", Joined,  Mc("-fdebug-compilation-dir="),     "The folder that this description names"),
    ("-w",                       Nothing, Mc("-no-warn"),                     "Print no warnings"),
    ("-W",                       Joined,  NoEffect, ""),
    ("-O",                       Joined,  NoEffect, ""),
    ("-U",                       Value,   NoEffect, ""),
    ("-fPIC",                    Nothing, NoEffect, ""),
    ("-fpic",                    Nothing, NoEffect, ""),
    ("-fuse-ld=lld",             Nothing, NoEffect, ""),
    ("-shared",                  Nothing, NoEffect, ""),
    ("-nogpulib",                Nothing, NoEffect, ""),
    ("-nogpuinc",                Nothing, NoEffect, ""),
    ("-nostdlib",                Nothing, NoEffect, ""),
    ("-pipe",                    Nothing, NoEffect, ""),
    ("-Qunused-arguments",       Nothing, NoEffect, ""),
    ]
};

/// The endings by which clang knows what it would have to compile.
const COMPILED: [&str; 16] =
    ["c", "C", "cc", "cp", "cpp", "cxx", "c++", "cu", "hip", "cl", "clcpp", "i", "ii", "ll", "bc", "h"];
const NO_COMPILER: &str = "hsaco only assembles and links: C, C++, HIP, OpenCL and bitcode need clang";

impl Plan {
    pub fn read(words: &[OsString], console: &mut Console) -> Result<Self, Failure> {
        let for_assembler = ["-filetype=obj", "-dwarf-version=5"].map(OsString::from).into();
        let mut plan = Self { for_assembler, links: true, ..Self::default() };
        let mut words = response_file::expand(words)?.into_iter();
        while let Some(word) = words.next() {
            let outcome = match word.to_str() {
                Some("--version") => return print_version(console),
                Some("--help" | "-help") => return print_help(console),
                _ if word == "-" || !word.starts_with("-") => plan.add_input(word.into()),
                _ => plan.read_flag(&word, &mut words),
            };
            outcome.map_err(Failure::Message)?;
        }
        if plan.items.is_empty() {
            return Err(Failure::Message("no input files".into()));
        }
        if !plan.has_target {
            return Err(Failure::Message("name a target, as in -target amdgcn-amd-amdhsa -mcpu=gfx942".into()));
        }
        plan.for_assembler.extend(plan.describes_source.then(|| "-g".into()));
        Ok(plan)
    }

    pub fn sources(&self) -> impl Iterator<Item = (&Path, Language)> {
        self.items.iter().filter_map(|item| match item {
            Item::Source(path, language) => Some((path.as_path(), *language)),
            Item::ForLinker(_) => None,
        })
    }

    fn read_flag(&mut self, word: &OsStr, rest: &mut impl Iterator<Item = OsString>) -> Result<(), String> {
        for &(name, takes, action, _) in FLAGS {
            let value = match (takes, word.strip_prefix(name)) {
                (Takes::Value, Some(joined)) if joined.is_empty() => {
                    rest.next().ok_or_else(|| format!("'{name}' needs a value"))?
                }
                (Takes::Value | Takes::Joined, Some(joined)) => joined.to_owned(),
                (Takes::Nothing, _) if word == name => OsString::new(),
                _ => continue,
            };
            match action {
                Action::Mc(flag) => self.for_assembler.push(OsString::from_iter([flag.as_ref(), &*value])),
                Action::Ld(flag) => self.items.push(Item::ForLinker(OsString::from_iter([flag.as_ref(), &*value]))),
                Action::Run(run) => run(self, &value)?,
                Action::NoEffect => {}
            }
            return Ok(());
        }
        Err(format!("unknown argument '{}'", word.display()))
    }

    fn add_input(&mut self, path: PathBuf) -> Result<(), String> {
        let item = match (self.language, path.extension().and_then(OsStr::to_str).unwrap_or_default()) {
            (Some(language), _) => Item::Source(path, language),
            (None, "s" | "asm") => Item::Source(path, Language::Assembly),
            (None, "S") => Item::Source(path, Language::AssemblyWithCpp),
            (None, ending) if COMPILED.contains(&ending) => return Err(format!("'{}': {NO_COMPILER}", path.display())),
            (None, _) if path == Path::new("-") => return Err("standard input needs -x assembler before it".into()),
            (None, _) => Item::ForLinker(path.into()),
        };
        self.items.push(item);
        Ok(())
    }

    fn only_assemble(&mut self, _: &OsStr) -> Result<(), String> {
        self.links = false;
        Ok(())
    }

    fn usual_waves(&mut self, _: &OsStr) -> Result<(), String> {
        self.for_assembler.retain(|flag| flag != "-mattr=+wavefrontsize64");
        Ok(())
    }

    fn set_output(&mut self, path: &OsStr) -> Result<(), String> {
        self.output = Some(path.into());
        Ok(())
    }

    fn set_language(&mut self, name: &OsStr) -> Result<(), String> {
        self.language = match name.to_str() {
            Some("assembler") => Some(Language::Assembly),
            Some("assembler-with-cpp") => Some(Language::AssemblyWithCpp),
            Some("none") => None,
            _ => return Err(format!("-x {}: {NO_COMPILER}", name.display())),
        };
        Ok(())
    }

    fn set_triple(&mut self, triple: &OsStr) -> Result<(), String> {
        self.has_target = true;
        self.for_assembler.push(OsString::from_iter(["-triple=".as_ref(), triple]));
        Ok(())
    }

    /// Unlike `llvm-mc`, clang refuses a GPU or a setting that it does not know.
    fn set_target_id(&mut self, text: &OsStr) -> Result<(), String> {
        let id: TargetId = text.to_string_lossy().parse().map_err(|error| format!("-mcpu: {error}"))?;
        let processor = Processor::named(id.processor_name()).ok_or_else(|| format!("cannot assemble for {id}"))?;
        self.for_assembler.push(format!("-mcpu={}", processor.name).into());
        for (feature, on) in target::features(&id) {
            self.for_assembler.push(format!("-mattr={}{feature}", if on { '+' } else { '-' }).into());
        }
        Ok(())
    }

    fn define(&mut self, definition: &OsStr) -> Result<(), String> {
        self.macros.extend(definition.to_string_lossy().split(['=', '(']).next().map(String::from));
        Ok(())
    }

    /// `mc` has these flags under the same names, and refuses the others.
    fn pass_to_assembler(&mut self, flags: &OsStr) -> Result<(), String> {
        self.for_assembler.extend(flags.split(",").map(OsString::from));
        Ok(())
    }

    fn pass_to_linker(&mut self, flags: &OsStr) -> Result<(), String> {
        self.items.extend(flags.split(",").map(|flag| Item::ForLinker(flag.into())));
        Ok(())
    }

    fn set_debug(&mut self, level: &OsStr) -> Result<(), String> {
        const LEVELS: [&str; 8] = ["", "0", "1", "2", "3", "gdb", "dwarf", "line-tables-only"];
        self.describes_source = level != "0";
        match level.strip_prefix("dwarf-") {
            Some(version) => self.for_assembler.push(OsString::from_iter(["-dwarf-version=".as_ref(), version])),
            None if LEVELS.iter().any(|&known| known == level) => {}
            None => return Err(format!("unknown argument '-g{}'", level.display())),
        }
        Ok(())
    }
}

fn print_version(console: &mut Console) -> Result<Plan, Failure> {
    // Scripts take the numbers after the first "version" for clang's.
    let version = console.llvm_version();
    writeln!(console.out, "hsaco, compatible with clang version {version}\n  hsaco {}", env!("CARGO_PKG_VERSION"))?;
    Err(Failure::Answered)
}

fn print_help(console: &mut Console) -> Result<Plan, Failure> {
    writeln!(console.out, "USAGE: {} [options] <files>\n\nOPTIONS:", console.program)?;
    for (name, _, _, help) in FLAGS.iter().filter(|row| !row.3.is_empty()) {
        writeln!(console.out, "  {name:<26} {help}")?;
    }
    Err(Failure::Answered)
}
