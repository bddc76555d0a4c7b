//! Reads the code of paired kernels again, and compares their instructions.

use std::sync::Arc;

use foldhash::HashMap;
use hsaco_container::Entry;
use rayon::prelude::*;

use super::hunks;
use super::listing::{Line, Lister};
use super::side::Member;
use crate::{CodeObject, Error, Object};

const CHANGED: &str = "it changed while it was being read";

/// A pair of kernels to compare.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub number: usize,
    pub old: Member<'a>,
    pub new: Member<'a>,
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

/// The number of a pair whose instructions differ, and the lines of their diff.
type Difference = (usize, Vec<String>);

/// By their numbers, the pairs whose instructions differ: with the lines of a diff if `wants_lines`.
pub fn compare(mut jobs: Vec<Job>, wants_lines: bool) -> Result<HashMap<usize, Vec<String>>, Error> {
    // Each bundle is unpacked, and each code object parsed, once for all that they have in common with another.
    jobs.sort_by_key(|job| (job.bundles(), job.objects()));
    let mut groups: Vec<&[Job]> = jobs.chunk_by(|a, b| a.bundles() == b.bundles()).collect();
    // Addresses differ from run to run, and which error comes first must not.
    groups.sort_by_key(|jobs| jobs[0].number);
    let found: Vec<_> = groups.into_par_iter().with_max_len(1).map(|jobs| in_bundles(jobs, wants_lines)).collect();
    let mut differences = HashMap::default();
    for group in found {
        differences.extend(group?);
    }
    Ok(differences)
}

fn in_bundles(jobs: &[Job], wants_lines: bool) -> Result<Vec<Difference>, Error> {
    let (old, new) = (bundle_entries(jobs[0].old)?, bundle_entries(jobs[0].new)?);
    let mut differences = Vec::new();
    for jobs in jobs.chunk_by(|a, b| a.objects() == b.objects()) {
        differences.extend(in_objects(jobs, &old, &new, wants_lines)?);
    }
    Ok(differences)
}

fn bundle_entries(member: Member) -> Result<Vec<Entry>, Error> {
    let Some(code) = member.code else { return Ok(Vec::new()) };
    code.handle.entries().into_iter().collect::<Result<_, _>>().map_err(Error::new)
}

fn in_objects(jobs: &[Job], old: &[Entry], new: &[Entry], wants_lines: bool) -> Result<Vec<Difference>, Error> {
    with_lister(jobs[0].old, old, |old_lines| {
        with_lister(jobs[0].new, new, |new_lines| {
            let mut differences = Vec::new();
            for job in jobs {
                let (old, new) = (old_lines(job.old)?, new_lines(job.new)?);
                if old != new {
                    differences.push((job.number, if wants_lines { hunks::unified(&old, &new) } else { Vec::new() }));
                }
            }
            Ok(differences)
        })
    })
}

/// Gives `work` a function that lists any kernel of the code object that `member` is in.
fn with_lister<T>(
    member: Member,
    entries: &[Entry],
    work: impl FnOnce(&dyn Fn(Member) -> Result<Vec<Line>, Error>) -> Result<T, Error>,
) -> Result<T, Error> {
    let entry = member.code.and_then(|code| entries.get(code.entry)).ok_or_else(|| error_in(member, CHANGED))?;
    let bytes = entry.data.load().map_err(|error| error_in(member, error))?;
    let object = CodeObject::parse(&bytes).map_err(|error| error_in(member, error))?;
    let lister = Lister::new(&object).map_err(|error| error_in(member, error))?;
    // The side may hold only some of the kernels, so their indices are not those of the code object.
    let indices: HashMap<&str, usize> = object.kernels().iter().map(|kernel| &*kernel.name).zip(0..).collect();
    let outcome = work(&|wanted| {
        let index = indices.get(&*wanted.kernel().name).ok_or_else(|| error_in(member, CHANGED))?;
        lister.lines(*index).map_err(|error| error_in(member, error))
    });
    bytes.verify().map_err(|error| error_in(member, error))?;
    outcome
}

fn error_in(member: Member, cause: impl std::fmt::Display) -> Error {
    let Object { origin, bundle, .. } = member.object;
    Error(format!("{origin}: bundle {bundle}: {cause}"))
}
