//! Linker scripts: `SECTIONS`, `ENTRY` and assignments.

mod expression;
mod parse;

pub use expression::{Context, Expression};
use wildmatch::WildMatch;

use super::program::{InputSection, Program, SectionId};

const DISCARD: &str = "/DISCARD/";

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub(super) entry: Option<String>,
    pub(super) statements: Vec<Statement>,
    /// Whether there is a `SECTIONS` block, even an empty one.
    pub(super) places_sections: bool,
}

#[derive(Clone, Debug)]
pub enum Statement {
    Assign(Assignment),
    Section(Description),
}

#[derive(Clone, Debug)]
pub struct Assignment {
    /// A symbol, or `.`.
    pub name: String,
    pub value: Expression,
    /// With `PROVIDE`, the symbol is defined only if something needs it.
    pub is_optional: bool,
    pub is_hidden: bool,
}

/// An output section.
#[derive(Clone, Debug, Default)]
pub struct Description {
    pub name: String,
    pub address: Option<Expression>,
    pub align: Option<Expression>,
    /// `(NOLOAD)`.
    pub is_without_contents: bool,
    pub commands: Vec<Command>,
}

#[derive(Clone, Debug)]
pub enum Command {
    Assign(Assignment),
    Take(Pattern),
}

/// `FILE(SECTION…)`.
#[derive(Clone, Debug)]
pub struct Pattern {
    file: WildMatch,
    sections: Vec<WildMatch>,
    is_kept: bool,
    pub sorting: Sorting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sorting {
    None,
    Name,
    Alignment,
    /// By the number that ends the name.
    Priority,
}

/// What the script says of an input section's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    /// It is kept if something needs it.
    Collectable,
    Kept,
    Discarded,
}

type SortKey<'a> = (u64, &'a [u8]);

impl Sorting {
    /// For what is no input section.
    pub const LAST: (SortKey<'static>, Option<SectionId>) = ((u64::MAX, b""), None);

    pub fn key<'a>(self, section: &InputSection<'a>) -> SortKey<'a> {
        match self {
            Self::None => (0, b""),
            Self::Name => (0, section.name),
            Self::Alignment => (u64::MAX - section.header.align, b""),
            Self::Priority => (priority(section.name).unwrap_or(65536), b""),
        }
    }
}

/// The number after the last dot.
fn priority(name: &[u8]) -> Option<u64> {
    str::from_utf8(name).ok()?.rsplit_once('.')?.1.parse().ok()
}

impl Pattern {
    fn matches(&self, file: &str, section: &str) -> bool {
        self.file.matches(file) && self.sections.iter().any(|glob| glob.matches(section))
    }
}

impl Script {
    /// Adds the commands of a script. The error is `LINE: CAUSE`.
    pub fn read(&mut self, text: &str) -> Result<(), String> {
        parse::parse(text, self)
    }

    pub(super) fn descriptions(&self) -> impl Iterator<Item = &Description> {
        self.statements.iter().filter_map(|it| if let Statement::Section(section) = it { Some(section) } else { None })
    }

    pub(super) fn assignments(&self) -> Vec<&Assignment> {
        let mut assignments = Vec::new();
        for statement in &self.statements {
            match statement {
                Statement::Assign(assignment) => assignments.push(assignment),
                Statement::Section(section) => assignments.extend(
                    section.commands.iter().filter_map(|it| if let Command::Assign(it) = it { Some(it) } else { None }),
                ),
            }
        }
        assignments
    }

    /// The symbols that its expressions need.
    pub(super) fn used_symbols(&self) -> Vec<&str> {
        let placements = self.descriptions().flat_map(|section| section.address.iter().chain(&section.align));
        let values = self.assignments().into_iter().map(|assignment| &assignment.value);
        let mut names = Vec::new();
        placements.chain(values).for_each(|expression| expression.collect_symbols(&mut names));
        names
    }

    /// The first pattern that takes a section: the indices of its description and of its command, and both.
    fn first_match(&self, file: &str, name: &[u8]) -> Option<(usize, usize, &Description, &Pattern)> {
        for (index, description) in self.descriptions().enumerate() {
            let name = String::from_utf8_lossy(name);
            for (number, command) in description.commands.iter().enumerate() {
                if let Command::Take(pattern) = command
                    && pattern.matches(file, &name)
                {
                    return Some((index, number, description, pattern));
                }
            }
        }
        None
    }

    /// The description and the command that take a section. The linker's own tables are never discarded.
    pub(super) fn claim(&self, file: &str, name: &[u8]) -> Option<(usize, usize)> {
        let (index, command, description, _) = self.first_match(file, name)?;
        (description.name != DISCARD).then_some((index, command))
    }

    pub(super) fn retention(&self, program: &Program, section: &InputSection) -> Retention {
        match self.first_match(program.file_name(section.file), section.name) {
            Some((.., description, _)) if description.name == DISCARD => Retention::Discarded,
            Some((.., pattern)) if pattern.is_kept => Retention::Kept,
            _ => Retention::Collectable,
        }
    }
}
