//! Macros, repeats, conditions and includes: what decides which text is read, and how often.

mod arguments;
mod conditions;
mod macros;
mod stack;

use std::rc::Rc;

use foldhash::HashMap;
use hsaco_lex::{Cursor, Fault, Result, bail, fault};

use super::limits;
use super::parse::Parser;
use super::source::Text;

#[derive(Default)]
pub struct Expansion {
    macros: HashMap<Box<[u8]>, Rc<macros::Macro>>,
    /// Whether `.altmacro` is on.
    alternate: bool,
    /// How many macros have been called, which is what `\@` stands for.
    calls: u64,
    conditions: Vec<conditions::Condition>,
    skipping: bool,
    /// What the current statement has opened, which is read next.
    entered: Option<stack::Frame>,
    /// How many texts are being read: the source, and the macros, repeats and includes inside it.
    frames: usize,
    /// Those of them that `.exitm` can leave.
    bodies: usize,
    expanded: u64,
    /// Spare buffers, so that a call allocates nothing.
    texts: Vec<Vec<u8>>,
    arguments: arguments::Arguments,
    /// Each file that has been included, by the name that asked for it.
    files: HashMap<Vec<u8>, u32>,
    binaries: HashMap<Vec<u8>, Rc<Vec<u8>>>,
}

impl Expansion {
    #[inline]
    pub fn is_skipping(&self) -> bool {
        self.skipping
    }

    #[inline]
    pub fn is_entering(&self) -> bool {
        self.entered.is_some()
    }

    /// Whether the next line is one of the source that was given, and is not skipped.
    #[inline]
    pub fn reads_source_as_it_is(&self) -> bool {
        self.frames == 1 && !self.skipping
    }

    fn spare_text(&mut self) -> Vec<u8> {
        let mut text = self.texts.pop().unwrap_or_default();
        text.clear();
        text
    }

    pub fn macro_names(&self) -> impl Iterator<Item = &[u8]> {
        self.macros.keys().map(|name| &**name)
    }

    #[inline]
    pub fn find_macro(&self, name: &[u8]) -> Option<Rc<macros::Macro>> {
        if self.macros.is_empty() { None } else { self.macros.get(name).cloned() }
    }
}

impl Parser<'_> {
    /// Checks that there is room for one more macro, repeat or include, which is read `times` times.
    fn admit(&mut self, size: usize, times: u64, at: usize) -> Result {
        self.spend(size, times, at)?;
        if self.expansion.frames > limits::NESTING {
            return Err(self.fatal(at, format!("macros, repeats and includes nest more than {} deep", limits::NESTING)));
        }
        self.check_records(at)
    }

    /// Counts `times` more expansions of `size` bytes against the limit.
    fn spend(&mut self, size: usize, times: u64, at: usize) -> Result {
        let cost = (size as u64).max(limits::LEAST_EXPANSION).saturating_mul(times);
        self.expansion.expanded = self.expansion.expanded.saturating_add(cost);
        if self.expansion.expanded > limits::EXPANSION {
            let most = limits::EXPANSION >> 20;
            return Err(self.fatal(at, format!("macros, repeats and includes expand to more than {most} MiB")));
        }
        Ok(())
    }

    fn check_records(&mut self, at: usize) -> Result {
        if self.unit.records() > limits::RECORDS {
            let most = limits::RECORDS;
            return Err(self.fatal(at, format!("there are more than {most} symbols and values to work out")));
        }
        Ok(())
    }

    fn overgrown(&mut self, at: usize) -> Fault {
        self.fatal(at, format!("arguments add more than {} MiB to one expansion", limits::SUBSTITUTION >> 20))
    }

    /// Asks the caller for a file.
    fn fetch(&mut self, name: &[u8], at: usize) -> Result<(String, Vec<u8>)> {
        let Ok(name) = std::str::from_utf8(name) else { bail!(at, "the file's name is not UTF-8") };
        (self.includes)(name).map_err(|error| fault(at, format!("cannot read '{name}': {error}")))
    }

    /// The bytes of a file, which is read once however many pieces are taken from it.
    pub fn binary_file(&mut self, name: &[u8], at: usize) -> Result<Rc<Vec<u8>>> {
        if !self.expansion.binaries.contains_key(name) {
            let (_, bytes) = self.fetch(name, at)?;
            self.expansion.binaries.insert(name.into(), Rc::new(bytes));
        }
        Ok(Rc::clone(&self.expansion.binaries[name]))
    }

    pub fn include(&mut self, cursor: &mut Cursor) -> Result {
        let at = cursor.start();
        let name = cursor.string()?;
        cursor.end()?;
        let file = match self.expansion.files.get(&*name) {
            Some(&file) => {
                self.admit(self.sources.text(file).len(), 1, at)?;
                file
            }
            None => {
                self.admit(0, 1, at)?;
                let (path, bytes) = self.fetch(&name, at)?;
                let file =
                    self.sources.add(&path, Text::Included(Rc::new(hsaco_io::text::decode(&bytes).into_owned())));
                *self.expansion.files.entry(name.into()).or_insert(file)
            }
        };
        let call = self.sources.enter("included from here", cursor.place(at));
        if !self.enter_file(file, call) {
            self.sources.leave(call);
        }
        Ok(())
    }
}
