use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;

use hsaco_container::{Bundle, Entry, Found, Payload, Search};
use hsaco_io::FileId;
use hsaco_io::temporary::Staged;
use hsaco_io::text::file_name_part;
use serde::Serialize;

use super::ls::Item;
use crate::progress::Progress;
use crate::selection::Selection;
use crate::table::{bytes, counted};
use crate::terminal::{Error, Outcome, Terminal};

/// Write the code objects in files to a folder
#[derive(clap::Args)]
pub struct Options {
    /// Code objects, bundles, libraries, packages, images or folders; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The folder to write to, which is made if need be
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// Print JSON, with the name of each file written
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    selection: Selection,
}

#[derive(Serialize)]
struct Written {
    output: String,
    #[serde(flatten)]
    item: Item,
}

#[derive(Serialize)]
struct Report {
    objects: Vec<Written>,
}

impl Options {
    /// Writes under temporary names in parallel, then names the files in order. So the names are the same at any
    /// thread count, and a failure leaves no file.
    pub fn run(self, terminal: &mut Terminal) -> Outcome {
        self.selection.confirm_gpus(&self.paths)?;
        let search = Search::new(&self.paths);
        let mut names = Names::new(&self.output, &search);
        let staged = self.stage_all(search).map_err(|error| Error::in_file(&self.output, error))?;
        let staged = terminal.sound(staged);
        if staged.is_empty() && !terminal.is_incomplete() {
            let message = self.selection.nothing_in(&self.paths);
            if !self.selection.is_everything() {
                return Err(Error::Message(message));
            }
            terminal.note(message);
        }
        let mut objects = Vec::with_capacity(staged.len());
        for (item, file) in staged {
            let path = self.output.join(names.for_item(&item));
            file.rename(&path).map_err(|error| Error::in_file(&path, error))?;
            objects.push(Written { output: path.to_string_lossy().into_owned(), item });
        }
        if self.json {
            terminal.json(&Report { objects })?;
        } else if !objects.is_empty() {
            let size = bytes(objects.iter().map(|written| written.item.size).sum());
            writeln!(
                terminal.out,
                "wrote {}, {size}, to {}",
                counted(objects.len(), "code object"),
                self.output.display()
            )?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// An error in writing ends it. One in reading is damage.
    fn stage_all(&self, search: Search) -> io::Result<Vec<Found<(Item, Staged)>>> {
        let (progress, failure) = (Progress::start("extracting"), OnceLock::new());
        let staged = search.map_all(|bundle| {
            progress.reach_bundle(&bundle);
            match failure.get() {
                Some(_) => Vec::new(),
                None => self.stage_bundle(bundle).map_err(|error| failure.set(error)).unwrap_or_default(),
            }
        });
        failure.into_inner().map_or(Ok(staged), Err)
    }

    fn stage_bundle(&self, bundle: Bundle) -> io::Result<Vec<Found<(Item, Staged)>>> {
        let mut staged = Vec::new();
        for found in self.selection.entries(&bundle.checking_hashes()) {
            match found {
                Ok(entry) if entry.payload != Payload::CodeObject => {}
                Ok(entry) => staged.push(self.stage(entry)?),
                Err(damage) => staged.push(Err(damage)),
            }
        }
        Ok(staged)
    }

    fn stage(&self, entry: Entry) -> io::Result<Found<(Item, Staged)>> {
        if !self.output.is_dir() {
            let made = fs::create_dir_all(&self.output);
            made.map_err(|error| io::Error::new(error.kind(), format!("cannot make the folder: {error}")))?;
        }
        let (mut file, staged) = Staged::create(&self.output)?;
        let copied = entry.data.copy_to(&mut file);
        if let Err(damage) = entry.verify() {
            return Ok(Err(damage));
        }
        copied.map(|()| Ok((Item::from(entry), staged)))
    }
}

/// The file names that are taken, in lower case, because some file systems ignore case. With each, how
/// many objects have wanted it.
struct Names(HashMap<String, usize>);

impl Names {
    /// Inputs that lie in the output folder keep their names.
    fn new(folder: &Path, search: &Search) -> Self {
        let mut taken = HashMap::new();
        if let Ok(files) = fs::read_dir(folder) {
            let inputs: HashSet<_> = search.files().filter_map(FileId::of_input).collect();
            for file in files.flatten() {
                if FileId::of(&file.path()).is_some_and(|id| inputs.contains(&id)) {
                    taken.insert(file.file_name().to_string_lossy().to_lowercase(), 1);
                }
            }
        }
        Self(taken)
    }

    /// `libfoo.so.3.gfx90a_xnack-.co`: the innermost file, the bundle's number in it, and the target.
    fn for_item(&mut self, item: &Item) -> String {
        let source = item.origin.file_name();
        let stem =
            format!("{}.{}.{}", file_name_part(&source, ""), item.bundle, file_name_part(item.target_name(), ""));
        let name = format!("{stem}.co");
        loop {
            let copy = self.claim(&name);
            let numbered = format!("{stem}.{copy}.co");
            match copy {
                1 => return name,
                _ if self.claim(&numbered) == 1 => return numbered,
                _ => {}
            }
        }
    }

    fn claim(&mut self, name: &str) -> usize {
        *self.0.entry(name.to_lowercase()).and_modify(|claims| *claims += 1).or_insert(1)
    }
}
