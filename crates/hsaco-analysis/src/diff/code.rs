//! Reads the code objects of paired kernels again, and compares all but their figures.

use std::sync::Arc;

use foldhash::HashMap;
use hsaco_abi::metadata::{self, Signature};
use hsaco_container::Entry;
use hsaco_io::Loaded;
use rayon::prelude::*;

use super::graph::Graph;
use super::interface::{descriptor_differences, signature_differences};
use super::listing::{Item, Lister};
use super::side::Member;
use super::{Difference, hunks};
use crate::explain::{Decoder, Mix};
use crate::{CodeObject, Error, Object};

const CHANGED: &str = "it changed while it was being read";

/// A pair of kernels to compare.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub number: usize,
    pub old: Member<'a>,
    pub new: Member<'a>,
    pub has_same_figures: bool,
    /// Whether code and constants are compared too.
    pub decodes: bool,
    pub wants_lines: bool,
    pub wants_loops: bool,
}

impl Job<'_> {
    /// Equal for jobs whose kernels are in the same two bundles.
    fn bundles(&self) -> [Option<usize>; 2] {
        [self.old, self.new].map(|member| Some(Arc::as_ptr(&member.code?.handle).addr()))
    }

    /// Among those, equal for jobs whose kernels are in the same two code objects.
    fn objects(&self) -> [Option<usize>; 2] {
        [self.old, self.new].map(|member| Some(member.code?.entry))
    }
}

#[derive(Default)]
pub struct Finding {
    pub differences: Vec<Difference>,
    /// Those of a unified diff, if they are wanted.
    pub lines: Vec<String>,
    /// The old and the new, if they are wanted.
    pub hottest_loops: [Option<Mix>; 2],
}

/// What differs in each pair, by its number.
pub fn compare(mut jobs: Vec<Job>) -> Result<HashMap<usize, Finding>, Error> {
    // Each bundle is unpacked, and each code object parsed, once for all that they have in common with another.
    jobs.sort_by_key(|job| (job.bundles(), job.objects()));
    let mut groups: Vec<&[Job]> = jobs.chunk_by(|a, b| a.bundles() == b.bundles()).collect();
    // Addresses differ from run to run, and which error comes first must not.
    groups.sort_by_key(|jobs| jobs[0].number);
    let found: Vec<_> = groups.into_par_iter().with_max_len(1).map(in_bundles).collect();
    let mut findings = HashMap::default();
    for group in found {
        findings.extend(group?);
    }
    Ok(findings)
}

fn in_bundles(jobs: &[Job]) -> Result<Vec<(usize, Finding)>, Error> {
    let (old_entries, new_entries) = (bundle_entries(jobs[0].old)?, bundle_entries(jobs[0].new)?);
    let mut findings = Vec::new();
    for jobs in jobs.chunk_by(|a, b| a.objects() == b.objects()) {
        let Job { old, new, .. } = jobs[0];
        let (old_bytes, new_bytes) = (load(old, &old_entries)?, load(new, &new_entries)?);
        let outcome = in_objects(jobs, &old_bytes, &new_bytes);
        old_bytes.verify().map_err(|error| error_in(old, error))?;
        new_bytes.verify().map_err(|error| error_in(new, error))?;
        findings.extend(jobs.iter().map(|job| job.number).zip(outcome?));
    }
    Ok(findings)
}

fn bundle_entries(member: Member) -> Result<Vec<Entry>, Error> {
    let Some(code) = member.code else { return Ok(Vec::new()) };
    code.handle.entries().into_iter().collect::<Result<_, _>>().map_err(Error::new)
}

fn load(member: Member, entries: &[Entry]) -> Result<Loaded, Error> {
    let entry = member.code.and_then(|code| entries.get(code.entry)).ok_or_else(|| error_in(member, CHANGED))?;
    entry.data.load().map_err(|error| error_in(member, error))
}

/// A finding for each job.
fn in_objects(jobs: &[Job], old: &[u8], new: &[u8]) -> Result<Vec<Finding>, Error> {
    let (old, new) = (Opened::new(jobs[0].old, old)?, Opened::new(jobs[0].new, new)?);
    let mut findings = Vec::with_capacity(jobs.len());
    for job in jobs {
        let mut finding = Finding { differences: interface_differences(job, &old, &new)?, ..Finding::default() };
        if job.wants_loops {
            finding.hottest_loops = [old.hottest_loop(job.old)?, new.hottest_loop(job.new)?];
        }
        findings.push(finding);
    }
    if !jobs.iter().any(|job| job.decodes) {
        return Ok(findings);
    }
    let mut graph = Graph::new(old.lister(jobs[0].old)?, new.lister(jobs[0].new)?);
    let mut roots = Vec::new();
    for (job, finding) in jobs.iter().zip(&mut findings).filter(|(job, _)| job.decodes) {
        roots.push((graph.add(old.code_of(job.old)?, new.code_of(job.new)?), job, finding));
    }
    for (root, job, finding) in roots {
        let parts = graph.differing_parts(root);
        if job.wants_lines && !parts.is_empty() {
            let [old, new] = graph.listings(root);
            finding.lines = hunks::unified(&old, &new);
        }
        finding.differences.extend(parts.into_iter().map(|part| Difference::between(part, "", [None, None])));
    }
    Ok(findings)
}

fn interface_differences(job: &Job, old: &Opened, new: &Opened) -> Result<Vec<Difference>, Error> {
    let mut differences = Vec::new();
    let setups = [old.object.sites[old.index_of(job.old)?].setup, new.object.sites[new.index_of(job.new)?].setup];
    if let [Some(old), Some(new)] = setups {
        differences = descriptor_differences(old, new, job.has_same_figures);
    }
    if let Some((old, new)) = old.signature_of(job.old).zip(new.signature_of(job.new)) {
        differences.extend(signature_differences(old, new));
    }
    Ok(differences)
}

/// A code object whose kernels can be looked up.
struct Opened<'a> {
    object: CodeObject<'a>,
    /// A side may hold only some of the kernels, so their indices are not those of the code object.
    indices: HashMap<String, usize>,
    signatures: HashMap<Vec<u8>, Signature>,
    decoder: Decoder<'a>,
}

impl<'a> Opened<'a> {
    fn new(member: Member, bytes: &'a [u8]) -> Result<Self, Error> {
        let object = CodeObject::parse(bytes).map_err(|error| error_in(member, error))?;
        let signatures = metadata::signatures(&object.elf).map_err(|error| error_in(member, error))?;
        let indices = object.kernels.iter().map(|kernel| kernel.name.clone()).zip(0..).collect();
        let decoder = Decoder::new(&object).map_err(|error| error_in(member, error))?;
        Ok(Self { object, indices, signatures, decoder })
    }

    fn index_of(&self, member: Member) -> Result<usize, Error> {
        self.indices.get(&member.kernel().name).copied().ok_or_else(|| error_in(member, CHANGED))
    }

    fn signature_of(&self, member: Member) -> Option<&Signature> {
        self.signatures.get(member.kernel().name.as_bytes())
    }

    fn hottest_loop(&self, member: Member) -> Result<Option<Mix>, Error> {
        let shape =
            self.decoder.shape(&self.object, self.index_of(member)?).map_err(|error| error_in(member, error))?;
        Ok(shape.and_then(|shape| shape.hottest_loop()))
    }

    fn lister(&self, member: Member) -> Result<Lister<'a>, Error> {
        Lister::new(&self.object).map_err(|error| error_in(member, error))
    }

    fn code_of(&self, member: Member) -> Result<Option<Item>, Error> {
        let index = self.index_of(member)?;
        Ok(self.object.sites[index].body.map(|body| Item::code(&body, self.object.kernels[index].wave_size == 32)))
    }
}

fn error_in(member: Member, cause: impl std::fmt::Display) -> Error {
    let Object { origin, bundle, .. } = member.object;
    Error(format!("{origin}: bundle {bundle}: {cause}"))
}
