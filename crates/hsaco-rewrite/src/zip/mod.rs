//! Rewrites the members of a zip or wheel. Those that do not change keep their compressed bytes.

mod headers;
mod record;

use std::collections::HashSet;
use std::io::{self, Read};

use flate2::CrcReader;
use flate2::read::DeflateEncoder;
use headers::Headers;
use hsaco_container::archive::{Member, damaged_zip};
use hsaco_container::{Origin, limits};
use hsaco_io::{Fault, Region, invalid};
use rawzip::{CompressionMethod, ZipArchive, ZipFileHeaderRecord};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::loose::{self, LooseCode, Node, Part};
use super::pieces::are_equal;
use super::plan::{Job, Plan};
use super::{Error, Report};

/// A member of the new zip.
struct Item {
    origin: Origin,
    headers: Headers,
    packed: Region,
    /// Of its unpacked bytes, if they are new.
    sha256: Option<[u8; 32]>,
    /// What it holds, if that is only GPU code.
    code: Option<LooseCode>,
}

impl Item {
    fn read(member: &Member, zip: &Region, entry: &ZipFileHeaderRecord) -> Result<Self, Fault> {
        let packed = member.packed()?;
        Ok(Self {
            origin: member.origin.clone(),
            headers: Headers::read(zip, entry)?,
            packed,
            sha256: None,
            code: None,
        })
    }

    fn as_part(&self) -> Part<'_> {
        let node = match &self.code {
            Some(code) => Node::Code(code),
            None if self.name().ends_with('/') => Node::Folder,
            None => Node::OtherFile,
        };
        Part { origin: self.origin.clone(), path: self.name().as_ref(), size: self.headers.size, node }
    }

    fn name(&self) -> &str {
        self.origin.members.last().map_or("", String::as_str)
    }
}

pub(super) fn plan(job: &Job, origin: &Origin, zip: &Region, report: &mut Report) -> Result<Option<Plan>, Error> {
    limits::check_nesting(origin.members.len()).map_err(|fault| damage(origin, fault))?;
    let Listing { mut members, mut items, comment } =
        Listing::of(origin, zip).map_err(|fault| damage(origin, fault))?;
    let pairs = members.par_iter().zip(&mut items).with_max_len(1);
    let reports: Vec<_> = pairs.map(|(member, item)| rewrite_member(job, member, item)).collect();
    for member_report in reports {
        report.append(member_report?);
    }
    let removed = remove_loose_files(job, &mut members, &mut items, report);
    if removed.is_empty() && items.iter().all(|item| item.sha256.is_none()) {
        return Ok(None);
    }
    let mut names = HashSet::new();
    if let Some(twin) = items.iter().find(|item| !names.insert(item.name())) {
        return Err(Error::unsafe_to_change(origin, invalid!("it has two members named '{}'", twin.name())));
    }
    if let Some(signature) = items.iter().find(|item| record::is_signature(item.name())) {
        report.warnings.push(format!("{}: this signature no longer holds", signature.origin));
    }
    for (index, member) in members.iter().enumerate() {
        if record::is_record(items[index].name()) {
            let old = member.unpack_if(|_| true).map_err(|fault| damage(&member.origin, fault))?;
            let old = old.unwrap_or_else(|| Vec::new().into()).load().map_err(Error::io(&origin.path))?;
            let new = record::renewed(&old, &items, &removed);
            items[index].fill(&new.into(), job).map_err(Error::io(&origin.path))?;
        }
    }
    let pieces = headers::archive(items.iter().map(|item| (&item.headers, &item.packed)), &comment)
        .map_err(|fault| Error::unsafe_to_change(origin, fault))?;
    let origin = origin.clone();
    Ok(Some(Plan { pieces, check: Box::new(move |written| check(&origin, written, &items)) }))
}

/// Returns the names of those that go.
fn remove_loose_files(
    job: &Job,
    members: &mut Vec<Member>,
    items: &mut Vec<Item>,
    report: &mut Report,
) -> HashSet<String> {
    let Some(keep) = job.keep else { return HashSet::new() };
    let parts: Vec<_> = items.iter().map(Item::as_part).collect();
    let removals: HashSet<usize> = loose::removals(&parts, keep, job.force, report).into_iter().collect();
    let mut removed = HashSet::new();
    for (index, (member, item)) in std::mem::take(members).into_iter().zip(std::mem::take(items)).enumerate() {
        if removals.contains(&index) {
            removed.insert(item.name().to_owned());
        } else {
            members.push(member);
            items.push(item);
        }
    }
    removed
}

fn rewrite_member(job: &Job, member: &Member, item: &mut Item) -> Result<Report, Error> {
    let mut report = Report::default();
    if item.headers.size == 0 || job.only.is_some_and(|only| !only.members.starts_with(&item.origin.members)) {
        return Ok(report);
    }
    let origin = item.origin.clone();
    let Some(old) = member.unpack().map_err(|fault| damage(&origin, fault))? else { return Ok(report) };
    if let Some(keep) = job.keep {
        // Damage shows again below.
        item.code = LooseCode::read(&origin, &old).ok().flatten();
        if item.code.as_ref().is_some_and(|code| !code.is_for_rewriting(keep)) {
            return Ok(report);
        }
    }
    match job.plan(&origin, &old, &mut report) {
        Ok(None) => {}
        Ok(Some(plan)) => {
            let new = plan.pieces.joined().map_err(Error::io(&origin.path))?;
            (plan.check)(&new).map_err(|fault| Error::unsafe_to_change(&origin, fault))?;
            item.fill(&new, job).map_err(Error::io(&origin.path))?;
        }
        // A wheel may well hold a file that only starts like a library. One such must not stop the others.
        Err(Error::Damaged(why) | Error::Refused(why)) if job.only.is_none() => {
            report = Report::default();
            report.warnings.push(format!("{why}; it is left as it is"));
        }
        Err(error) => return Err(error),
    }
    Ok(report)
}

impl Item {
    /// Gives it new contents, stored or in zstd if the old were, and else deflated, which every reader takes.
    fn fill(&mut self, contents: &Region, job: &Job) -> io::Result<()> {
        let mut reader = CrcReader::new(contents.clone());
        let packer: Box<dyn Read> = match self.headers.method {
            CompressionMethod::STORE => Box::new(&mut reader),
            CompressionMethod::ZSTD => Box::new(zstd::stream::read::Encoder::new(&mut reader, 0)?),
            _ => {
                self.headers.set_deflated();
                Box::new(DeflateEncoder::new(&mut reader, flate2::Compression::default()))
            }
        };
        self.packed = job.spool.keep(Region::collect(packer, contents.size())?)?;
        (self.headers.size, self.headers.crc) = (contents.size(), reader.crc().sum());
        self.sha256 = Some(sha256(contents.clone())?);
        Ok(())
    }
}

fn sha256(mut contents: Region) -> io::Result<[u8; 32]> {
    let mut hasher = Sha256::new();
    io::copy(&mut contents, &mut hasher)?;
    Ok(hasher.finalize().into())
}

/// Every member of a zip, folders and empty files too.
struct Listing {
    members: Vec<Member>,
    items: Vec<Item>,
    comment: Vec<u8>,
}

impl Listing {
    fn of(origin: &Origin, zip: &Region) -> Result<Self, Fault> {
        let bytes = zip.load()?;
        let archive = ZipArchive::from_slice(&*bytes).map_err(damaged_zip)?;
        let (mut members, mut items) = (Vec::new(), Vec::new());
        for entry in archive.entries() {
            let entry = entry.map_err(damaged_zip)?;
            let member = Member::in_zip(origin, zip, &entry);
            let name = member.origin.members.last().map_or("", String::as_str);
            items.push(Item::read(&member, zip, &entry).map_err(|fault| invalid!("member {name}: {fault}"))?);
            members.push(member);
        }
        // Members that overlap would each be written out.
        if items.iter().map(|item| item.packed.size()).sum::<u64>() > zip.size() {
            return Err(invalid!("the zip's members are larger than the zip"));
        }
        Ok(Self { members, items, comment: archive.comment().as_bytes().to_vec() })
    }
}

fn check(origin: &Origin, written: &Region, planned: &[Item]) -> Result<(), Fault> {
    let found = Listing::of(origin, written)?;
    if !found.items.iter().map(Item::name).eq(planned.iter().map(Item::name)) {
        return Err(invalid!("it has other members than it should"));
    }
    found.members.par_iter().zip(&found.items).zip(planned).try_for_each(|((member, found), planned)| {
        let is_sound = match planned.sha256 {
            None => found.headers == planned.headers && are_equal(&found.packed, &planned.packed)?,
            Some(hash) => member.unpack_if(|_| true)?.map(sha256).transpose()? == Some(hash),
        };
        if is_sound { Ok(()) } else { Err(invalid!("member {} has other bytes than it should", planned.name())) }
    })
}

fn damage(origin: &Origin, fault: Fault) -> Error {
    Error::damaged(origin.unreadable(fault))
}
