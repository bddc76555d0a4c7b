//! Every kernel in some files.

use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use hsaco_container::{Bundle, Damage, Entry, Format, Found, Origin, Payload};
use hsaco_gpu::TargetId;
use rayon::prelude::*;

use super::{CodeObject, Error, Inputs, Kernel, sound_and_damaged};
use crate::explain::Decoder;
use crate::launch::Launch;

/// The objects of a smaller bundle are not worth sharing among threads.
const LEAST_SHARED_BUNDLE: u64 = 2 << 20;

/// The code objects in some files, with their kernels.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inventory {
    /// In the order of the files.
    pub objects: Vec<Object>,
    /// The parts that could not be read, and whose kernels are missing.
    pub damage: Vec<Error>,
}

/// Where a code object is, and its kernels.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Object {
    /// The file that it is in.
    pub origin: Origin,
    /// The number of its bundle in that file.
    pub bundle: usize,
    /// `None` if the file names no processor that hsaco knows.
    pub target: Option<TargetId>,
    /// In the order of [`CodeObject::kernels`].
    pub kernels: Vec<Kernel>,
}

impl Inventory {
    /// Every kernel, with the code object that it is in.
    pub fn kernels(&self) -> impl Iterator<Item = (&Object, &Kernel)> {
        self.objects.iter().flat_map(|object| object.kernels.iter().map(move |kernel| (object, kernel)))
    }
}

/// Reads the resources of every kernel, on all cores. Bitcode and SPIR-V are passed over.
pub fn kernels(inputs: &Inputs) -> Inventory {
    let (objects, damage) = sound_and_damaged(survey(inputs, |_| |_: usize, _: &CodeObject| ()));
    Inventory { objects: objects.into_iter().map(|(object, ())| object).collect(), damage }
}

/// Each code object, with what an inspector makes of it and of its number among the bundle's entries. Each bundle
/// gets an inspector of its own, which sees only the wanted kernels.
pub(crate) fn survey<T: Send, I: Fn(usize, &CodeObject) -> T + Sync>(
    inputs: &Inputs,
    inspector: impl Fn(&Bundle) -> I + Sync,
) -> Vec<Found<(Object, T)>> {
    inputs.search().map_all(|mut bundle| {
        inputs.reach(&bundle);
        let (inspect, verdicts) = (inspector(&bundle), Verdicts::default());
        // Only now, because an inspector may keep the bundle, and with it all that its map has made resident.
        bundle.data = bundle.data.mapped_once();
        let survey_entry = |(number, entry): (usize, Found<Entry>)| match entry {
            Ok(entry) => survey_entry(entry, inputs, &verdicts, |object| inspect(number, object)),
            Err(damage) => vec![Err(damage)],
        };
        if bundle.data.size() < LEAST_SHARED_BUNDLE {
            return bundle.entries().into_iter().enumerate().flat_map(survey_entry).collect();
        }
        hsaco_io::threads::start();
        bundle.entries().into_par_iter().enumerate().flat_map_iter(survey_entry).collect()
    })
}

/// What the filter said of each name. The targets of a bundle have the same kernels, and it may have to demangle each.
#[derive(Default)]
struct Verdicts(Mutex<HashMap<String, bool>>);

impl Verdicts {
    fn of(&self, name: &str, filter: impl Fn(&str) -> bool) -> bool {
        if let Some(&verdict) = self.known().get(name) {
            return verdict;
        }
        let verdict = filter(name);
        self.known().insert(name.to_owned(), verdict);
        verdict
    }

    fn known(&self) -> MutexGuard<'_, HashMap<String, bool>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Nothing if the entry is not wanted, and a second result if its launch cannot be read.
fn survey_entry<T>(
    entry: Entry,
    inputs: &Inputs,
    verdicts: &Verdicts,
    inspect: impl FnOnce(&CodeObject) -> T,
) -> Vec<Found<(Object, T)>> {
    if entry.payload != Payload::CodeObject || !inputs.wants_target(entry.row.target.as_ref()) {
        return Vec::new();
    }
    let mut launch = Ok(());
    let mut found = vec![with_object(&entry, |mut object| {
        if let Some(filter) = inputs.kernel_filter() {
            object.retain(|name| verdicts.of(name, filter));
        }
        launch = apply_launch(&mut object, &entry, inputs);
        if inputs.is_decoded {
            object.count_instructions()?;
        }
        let inspected = inspect(&object);
        let (origin, target) = (entry.origin.clone(), entry.row.target.clone());
        Ok((Object { origin, bundle: entry.bundle, target, kernels: object.kernels }, inspected))
    })];
    if let Err(error) = launch {
        found.push(Err(Damage { origin: entry.origin, offset: None, fault: entry.row.fault(error) }));
    }
    found
}

/// First what Triton has recorded, then what was asked for.
fn apply_launch(object: &mut CodeObject, entry: &Entry, inputs: &Inputs) -> Result<(), Error> {
    let is_whole_file = inputs.is_on_disk && entry.format == Format::Bare && !object.kernels.is_empty();
    let recorded = if is_whole_file { object.read_triton_launch(&entry.origin) } else { Ok(()) };
    if inputs.launch != Launch::default() {
        for index in 0..object.kernels.len() {
            object.launch(index, inputs.launch);
        }
    }
    recorded
}

/// Loads and parses an entry for `work`. An error gets the entry's place.
pub(crate) fn with_object<T>(entry: &Entry, work: impl FnOnce(CodeObject) -> Result<T, Error>) -> Found<T> {
    entry.read(|bytes| CodeObject::parse(bytes).and_then(work))
}

impl CodeObject<'_> {
    fn count_instructions(&mut self) -> Result<(), Error> {
        let (object, decoder) = (&*self, Decoder::new(self)?);
        let shapes = (0..self.kernels.len()).into_par_iter().map(|index| decoder.shape(object, index));
        let counts: Vec<_> =
            shapes.map(|shape| Ok(shape?.map(|it| it.matrix_and_loop_spills()))).collect::<Result<_, Error>>()?;
        for (kernel, counts) in self.kernels.iter_mut().zip(counts) {
            (kernel.matrix_instructions, kernel.loop_spills) = counts.unzip();
        }
        Ok(())
    }

    fn retain(&mut self, mut wanted: impl FnMut(&str) -> bool) {
        let pairs = self.kernels.drain(..).zip(self.sites.drain(..));
        (self.kernels, self.sites) = pairs.filter(|(kernel, _)| wanted(&kernel.name)).unzip();
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_bundle_that_an_inspector_keeps_is_no_longer_mapped() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut object = include_bytes!("../../../examples/tile.co").to_vec();
        object.resize(1 << 20, 0);
        fs::write(&file, object).unwrap();
        let is_mapped = || fs::read_to_string("/proc/self/maps").unwrap().contains(file.path().to_str().unwrap());
        let found = survey(&Inputs::paths([&file]), |bundle| {
            let kept = bundle.clone();
            move |_, _: &CodeObject| (kept.clone(), is_mapped())
        });
        let [Ok((_, (_, was_mapped)))] = &found[..] else { panic!() };
        assert!(*was_mapped && !is_mapped());
    }
}
