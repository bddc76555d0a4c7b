//! The entries of an input, whatever it is.

use std::path::Path;

use hsaco_container::{Bundle, Format, Origin, Search, compressed};
use hsaco_elf::Elf;
use hsaco_io::{Kind, Loaded, Region};
use object::elf::ET_REL;

use super::id::Id;
use super::{FileType, text};
use crate::Failure;

pub struct Input {
    pub origin: Origin,
    pub file: Region,
    pub file_type: FileType,
}

/// The entries of one bundle.
pub struct Entries {
    pub origin: Origin,
    pub format: Format,
    pub ids: Vec<Id>,
    /// Each ID as the file has it, with its bytes.
    pub contents: Vec<(String, Region)>,
}

impl Entries {
    fn new(origin: Origin, format: Format, contents: Vec<(String, Region)>) -> Self {
        Self { origin, format, ids: contents.iter().map(|(id, _)| Id::from_file(id)).collect(), contents }
    }

    fn of(bundle: &Bundle) -> Result<Self, Failure> {
        let (rows, unpacked) = bundle.unpacked().map_err(message)?;
        let contents = rows.into_iter().map(|row| row.data_in(&unpacked).map(|data| (row.id, data)));
        let contents = contents.collect::<Result<_, _>>().map_err(|fault| message(bundle.damage(fault)))?;
        Ok(Self::new(bundle.origin.clone(), bundle.format(), contents))
    }

    /// The entry with this very ID, or else the first that will do.
    pub fn find(&self, wanted: &Id, hip_is_openmp: bool) -> Option<&Region> {
        let exact = self.ids.iter().position(|id| id == wanted);
        let index = exact.or_else(|| self.ids.iter().position(|id| id.serves(wanted, hip_is_openmp)))?;
        Some(&self.contents[index].1)
    }
}

fn message(error: impl ToString) -> Failure {
    Failure::Message(error.to_string())
}

impl Input {
    pub fn open(path: &Path, file_type: FileType) -> Result<Self, Failure> {
        let file = Region::open(path).map_err(|error| Failure::in_file(path, error))?;
        Ok(Self { origin: Origin::new(path), file, file_type })
    }

    pub fn failure(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::in_file(&self.origin.path, cause)
    }

    fn start(&self) -> Result<Loaded, Failure> {
        self.file.window(0, Kind::START_SIZE).load().map_err(|error| self.failure(error))
    }

    pub fn kind(&self) -> Result<Kind, Failure> {
        Ok(Kind::of(&self.start()?))
    }

    fn bundles(&self) -> impl Iterator<Item = Result<Bundle, Failure>> + use<> {
        Search::within(self.origin.clone(), self.file.clone()).filter_map(|found| match found {
            // These have no IDs.
            Ok(bundle) if matches!(bundle.format(), Format::Bare | Format::OffloadBinary) => None,
            Ok(bundle) => Some(Ok(bundle.checking_hashes())),
            Err(damage) => Some(Err(message(damage))),
        })
    }

    /// The IDs in every bundle.
    pub fn ids(&self) -> Result<Vec<String>, Failure> {
        if let FileType::Text(comment) = self.file_type {
            return Ok(self.text_entries(comment)?.contents.into_iter().map(|(id, _)| id).collect());
        }
        let mut ids = Vec::new();
        for bundle in self.bundles() {
            ids.extend(bundle?.table().map_err(message)?.into_iter().map(|row| row.id));
        }
        Ok(ids)
    }

    /// Every bundle that can be taken apart, unpacked when its turn comes.
    pub fn entries(&self) -> Result<Box<dyn Iterator<Item = Result<Entries, Failure>>>, Failure> {
        if let FileType::Text(comment) = self.file_type {
            let entries = self.text_entries(comment)?;
            return Ok(Box::new((!entries.ids.is_empty()).then_some(Ok(entries)).into_iter()));
        }
        // An object that is yet to be linked needs the bundle that is compiled into it: that is no entry of its own.
        let start = self.start()?;
        let is_unlinked = matches!(Kind::of(&start), Kind::Coff | Kind::Archive)
            || Elf::parse(&start).is_ok_and(|elf| elf.header.kind == ET_REL);
        Ok(Box::new(self.bundles().filter_map(move |found| match found {
            Ok(bundle) if is_unlinked && (bundle.section.is_some() || bundle.offset > 0) => None,
            Ok(bundle) => Some(Entries::of(&bundle)),
            Err(failure) => Some(Err(failure)),
        })))
    }

    fn text_entries(&self, comment: &str) -> Result<Entries, Failure> {
        let mut bytes = self.file.load().map_err(|error| self.failure(error))?;
        if Kind::of(&bytes) == Kind::CompressedBundle {
            let unpacked = compressed::unpack(&self.file).map_err(|fault| self.failure(fault))?;
            bytes = unpacked.load().map_err(|error| self.failure(error))?;
        }
        let entries = text::read(&bytes, comment).map_err(|cause| self.failure(cause))?;
        let contents = entries.into_iter().map(|(id, text)| (id, text.to_vec().into())).collect();
        Ok(Entries::new(self.origin.clone(), Format::Plain, contents))
    }
}
