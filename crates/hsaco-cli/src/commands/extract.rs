use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;

use hsaco::container::{Entry, Found, Payload, Search};
use hsaco::text::file_name_part;
use serde::Serialize;
use tempfile::TempPath;

use super::ls::Item;
use crate::progress::Progress;
use crate::selection::Selection;
use crate::table::{bytes, counted};
use crate::terminal::{Error, Outcome, Terminal};

/// Write the code objects in files to a folder
#[derive(clap::Args)]
pub struct Options {
    /// Code objects, bundles, libraries, archives, wheels or folders; `-` is standard input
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
        let staged = self.stage_all(Search::new(&self.paths)).map_err(|error| Error::in_file(&self.output, error))?;
        let staged = terminal.sound(staged);
        if staged.is_empty() && !terminal.is_incomplete() {
            let message = self.selection.nothing_in(&self.paths);
            if !self.selection.is_everything() {
                return Err(Error::Message(message));
            }
            terminal.note(message);
        }
        let mut names = Names::beside(&self.output, staged.iter().map(|(item, _)| &*item.origin.path));
        let mut objects = Vec::with_capacity(staged.len());
        for (item, file) in staged {
            let path = self.output.join(names.for_item(&item));
            file.persist(&path).map_err(|failure| Error::in_file(&path, failure.error))?;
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

    fn stage_all(&self, search: Search) -> io::Result<Vec<Found<(Item, TempPath)>>> {
        let (progress, made, failure) = (Progress::start("extracting"), OnceLock::new(), OnceLock::new());
        let stage = |entry: Entry| {
            if let Err(error) = made.get_or_init(|| fs::create_dir_all(&self.output)) {
                return Err(io::Error::new(error.kind(), format!("cannot make the folder: {error}")));
            }
            let mut file =
                tempfile::Builder::new().prefix(".hsaco").make_in(&self.output, |path| File::create_new(path))?;
            entry.data.copy_to(file.as_file_mut())?;
            Ok((Item::from(entry), file.into_temp_path()))
        };
        let staged = search.map_all(|bundle| {
            progress.reach(&bundle);
            let entries = self.selection.entries(&bundle).into_iter().take_while(|_| failure.get().is_none());
            let staged = entries.filter_map(|found| match found {
                Ok(entry) if entry.payload != Payload::CodeObject => None,
                Ok(entry) => stage(entry).map_err(|error| failure.set(error)).ok().map(Ok),
                Err(damage) => Some(Err(damage)),
            });
            staged.collect()
        });
        failure.into_inner().map_or(Ok(staged), Err)
    }
}

/// The file names that are taken, in lower case, because some file systems ignore case. With each, how
/// many objects have wanted it.
struct Names(HashMap<String, usize>);

impl Names {
    /// Inputs that lie in the output folder keep their names.
    fn beside<'a>(folder: &Path, inputs: impl Iterator<Item = &'a Path>) -> Self {
        let folder = fs::canonicalize(folder).ok();
        let inputs = inputs.collect::<HashSet<_>>().into_iter().flat_map(fs::canonicalize);
        let there = inputs.filter(|input| input.parent() == folder.as_deref());
        Self(there.filter_map(|input| Some((input.file_name()?.to_string_lossy().to_lowercase(), 1))).collect())
    }

    /// `libfoo.so.3.gfx90a_xnack-.co`: the innermost file, the bundle's number in it, and the target.
    fn for_item(&mut self, item: &Item) -> String {
        let source = match item.origin.members.last() {
            Some(member) => member.rsplit(['/', '\\']).next().unwrap_or(member).into(),
            None if &*item.origin.path == Path::new("-") => "stdin".into(),
            None => item.origin.path.file_name().unwrap_or_default().to_string_lossy(),
        };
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
