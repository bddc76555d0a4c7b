//! Goes back to the code of kernels that an inventory has listed.

use foldhash::{HashMap, HashSet};
use hsaco_asm::SourceMap;
use hsaco_build::Linker;
use hsaco_gpu::TargetId;

use super::{Explainer, Explanation};
use crate::inventory::with_object;
use crate::lint::gpus_for;
use crate::{Error, Inputs, Kernel, Linter, Object};

/// Builds a source as `linter` would, for the first of `gpus` if it names none. It is linked unless that takes more.
pub fn assemble(
    linter: &Linter,
    name: &str,
    source: &[u8],
    gpus: &[TargetId],
) -> Result<(Vec<u8>, SourceMap), hsaco_asm::Error> {
    let (assembled, map) = hsaco_asm::SourceMap::assemble(&linter.assembler(gpus_for(source, gpus)[0]), name, source)?;
    let linked = Linker::new().link(&[(name, &assembled.object)]);
    Ok((linked.map_or(assembled.object, |linked| linked.code_object), map))
}

/// Explains kernels that [`kernels`](crate::kernels) has found in the same inputs, one at a time. `take` also gets the
/// bytes of each one's code object. Returns why any could not be explained.
///
/// With the `map` of a source, code that has no debug information gets the lines of that source.
pub fn explain_each<E>(
    inputs: &Inputs,
    chosen: &[(&Object, &Kernel)],
    map: Option<&SourceMap>,
    mut take: impl FnMut(&Object, Explanation, &[u8]) -> Result<(), E>,
) -> Result<Vec<Error>, E> {
    let bundles: HashSet<_> = chosen.iter().map(|(object, _)| (&*object.origin.path, object.bundle)).collect();
    let mut waiting = HashMap::<_, Vec<_>>::default();
    for rows in chosen.chunk_by(|a, b| std::ptr::eq(a.0, b.0)).rev() {
        let Object { origin, bundle, target, .. } = rows[0].0;
        waiting.entry((origin.clone(), *bundle, target.clone())).or_default().push(rows);
    }
    let (mut errors, mut left) = (Vec::new(), chosen.len());
    let mut search = inputs.search().flatten().filter(|bundle| bundles.contains(&(&*bundle.origin.path, bundle.index)));
    while left > 0
        && let Some(bundle) = search.next()
    {
        for entry in bundle.entries().into_iter().flatten() {
            let Some(queue) = waiting.get_mut(&(entry.origin.clone(), entry.bundle, entry.row.target.clone())) else {
                continue;
            };
            let outcome = with_object(&entry, |object| {
                // A bundle can have two objects for one target.
                let Some(rows) = queue.pop_if(|rows| object.kernels.iter().any(|it| it.name == rows[0].1.name)) else {
                    return Ok(Ok(()));
                };
                left -= rows.len();
                Ok(explain_rows(&Explainer::new(&object, map)?, rows, &mut take, &mut errors))
            });
            match outcome {
                Ok(taken) => taken?,
                Err(damage) => errors.push(Error::new(damage)),
            }
        }
    }
    if left > 0 && errors.is_empty() {
        errors.push(Error(format!("{inputs} changed while it was being read")));
    }
    Ok(errors)
}

fn explain_rows<E>(
    explainer: &Explainer,
    rows: &[(&Object, &Kernel)],
    take: &mut impl FnMut(&Object, Explanation, &[u8]) -> Result<(), E>,
    errors: &mut Vec<Error>,
) -> Result<(), E> {
    let object = explainer.object;
    let indices: HashMap<&str, usize> = object.kernels.iter().map(|kernel| &*kernel.name).zip(0..).collect();
    for &(place, kernel) in rows {
        let index = indices.get(&*kernel.name).ok_or_else(|| super::no_code(&kernel.name));
        match index.and_then(|&index| explainer.explain(index)) {
            // The listed figures know of the launch.
            Ok(found) => take(place, Explanation { kernel: kernel.clone(), ..found }, object.elf.bytes)?,
            Err(error) => errors.push(Error(format!("{}: {error}", place.origin))),
        }
    }
    Ok(())
}
