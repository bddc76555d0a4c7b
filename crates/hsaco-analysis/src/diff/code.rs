//! Reads the code of paired kernels again, and compares their instructions.

use std::sync::Arc;

use foldhash::HashMap;
use hsaco_container::Entry;
use rayon::prelude::*;

use super::hunks;
use super::listing::{Line, Lister};
use super::side::{Code, Member};
use crate::{CodeObject, Error, Object};

/// A number for the pair, and its old and new kernel.
type Job<'a> = (usize, (Member<'a>, Member<'a>));

/// By their numbers, the pairs whose instructions differ: with the lines of a diff if `wants_lines`.
pub fn compare(mut jobs: Vec<Job>, wants_lines: bool) -> Result<HashMap<usize, Vec<String>>, Error> {
    // Each bundle is unpacked, and each code object parsed, once for all that they have in common with another.
    let of_both = |(_, (old, new)): &Job, key: fn(&Code) -> usize| (old.code.map(key), new.code.map(key));
    let bundles = |job: &Job| of_both(job, |code| Arc::as_ptr(&code.handle).addr());
    let objects = |job: &Job| of_both(job, |code| code.entry);
    jobs.sort_by_key(|job| (bundles(job), objects(job)));
    let in_bundles = |jobs: &[Job]| {
        let entries = |member: Member| {
            let found = member.code.into_iter().flat_map(|code| code.handle.entries());
            found.collect::<Result<Vec<_>, _>>().map_err(Error::new)
        };
        let (old, new) = (entries(jobs[0].1.0)?, entries(jobs[0].1.1)?);
        let found =
            jobs.chunk_by(|a, b| objects(a) == objects(b)).map(|jobs| in_objects(jobs, &old, &new, wants_lines));
        found.collect::<Result<Vec<_>, Error>>()
    };
    let mut groups: Vec<&[Job]> = jobs.chunk_by(|a, b| bundles(a) == bundles(b)).collect();
    // Addresses differ from run to run, and which error comes first must not.
    groups.sort_by_key(|jobs| jobs[0].0);
    let found: Vec<_> = groups.into_par_iter().with_max_len(1).map(in_bundles).collect();
    Ok(found.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().flatten().collect())
}

fn in_objects(
    jobs: &[Job],
    old: &[Entry],
    new: &[Entry],
    wants_lines: bool,
) -> Result<Vec<(usize, Vec<String>)>, Error> {
    let (first_old, first_new) = jobs[0].1;
    with_lister(first_old, old, |old_lines| {
        with_lister(first_new, new, |new_lines| {
            let differences = jobs.iter().map(|&(number, (old, new))| {
                let (old, new) = (old_lines(old)?, new_lines(new)?);
                Ok((old != new).then(|| (number, if wants_lines { hunks::unified(&old, &new) } else { Vec::new() })))
            });
            differences.filter_map(Result::transpose).collect()
        })
    })
}

/// Gives `work` a function that lists any kernel of the code object that `member` is in.
fn with_lister<T>(
    member: Member,
    entries: &[Entry],
    work: impl FnOnce(&dyn Fn(Member) -> Result<Vec<Line>, Error>) -> Result<T, Error>,
) -> Result<T, Error> {
    let Object { origin, bundle, .. } = member.object;
    let placed = |cause: &dyn std::fmt::Display| Error(format!("{origin}: bundle {bundle}: {cause}"));
    let changed = || placed(&"it changed while it was being read");
    let entry = member.code.and_then(|code| entries.get(code.entry)).ok_or_else(changed)?;
    let bytes = entry.data.load().map_err(|error| placed(&error))?;
    let object = CodeObject::parse(&bytes).map_err(|error| placed(&error))?;
    let lister = Lister::new(&object).map_err(|error| placed(&error))?;
    // The side may hold only some of the kernels, so their indices are not those of the code object.
    let indices: HashMap<&str, usize> = object.kernels().iter().map(|kernel| &*kernel.name).zip(0..).collect();
    let outcome = work(&|member| {
        let index = indices.get(&*member.kernel().name).ok_or_else(changed)?;
        lister.lines(*index).map_err(|error| placed(&error))
    });
    bytes.verify().map_err(|error| placed(&error))?;
    outcome
}
