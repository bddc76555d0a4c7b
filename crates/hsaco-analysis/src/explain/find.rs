//! Goes back to the code of kernels that an inventory has listed.

use foldhash::{HashMap, HashSet};

use super::{Explainer, Explanation};
use crate::inventory::with_object;
use crate::{CodeObject, Error, Inputs, Kernel, Object};

/// Explains kernels that [`kernels`](crate::kernels) has found in the same inputs, one at a time. `take` also gets the
/// bytes of each one's code object. Returns why any could not be explained.
pub fn explain_each<E>(
    inputs: &Inputs,
    chosen: &[(&Object, &Kernel)],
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
                explain_rows(&object, rows, &mut take, &mut errors)
            });
            outcome.unwrap_or_else(|damage| Ok(errors.push(Error::new(damage))))?;
        }
    }
    if left > 0 && errors.is_empty() {
        errors.push(Error(format!("{inputs} changed while it was being read")));
    }
    Ok(errors)
}

/// The inner error is that of `take`.
fn explain_rows<E>(
    object: &CodeObject,
    rows: &[(&Object, &Kernel)],
    take: &mut impl FnMut(&Object, Explanation, &[u8]) -> Result<(), E>,
    errors: &mut Vec<Error>,
) -> Result<Result<(), E>, Error> {
    let explainer = Explainer::new(object)?;
    let indices: HashMap<&str, usize> = object.kernels.iter().map(|kernel| &*kernel.name).zip(0..).collect();
    for &(place, kernel) in rows {
        let index = indices.get(&*kernel.name).ok_or_else(|| super::no_code(&kernel.name));
        match index.and_then(|&index| explainer.explain(index)) {
            // The listed figures know of the launch.
            Ok(found) => {
                if let Err(error) = take(place, Explanation { kernel: kernel.clone(), ..found }, object.elf.bytes) {
                    return Ok(Err(error));
                }
            }
            Err(error) => errors.push(Error(format!("{}: {error}", place.origin))),
        }
    }
    Ok(Ok(()))
}
