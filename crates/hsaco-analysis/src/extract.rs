//! The bytes of every code object in some files.

use hsaco_container::{Entry, Found, Origin, Payload};
use hsaco_gpu::TargetId;

use super::{Error, Inputs};

/// A code object that [`extract`] has found.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extracted {
    /// The file that it was in.
    pub origin: Origin,
    /// The number of its bundle in that file.
    pub bundle: usize,
    /// `None` if the file names no processor that hsaco knows.
    pub target: Option<TargetId>,
    /// The whole ELF file, which [`CodeObject::parse`](super::CodeObject::parse) reads.
    pub data: Vec<u8>,
}

/// With the length of its data, which can be many megabytes.
impl std::fmt::Debug for Extracted {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { origin, bundle, target, data } = self;
        let mut fields = f.debug_struct("Extracted");
        fields.field("origin", origin).field("bundle", bundle).field("target", target);
        fields.field("data", &format_args!("{} bytes", data.len())).finish()
    }
}

/// Yields the code objects in order, and reads each when its turn comes. Bitcode and SPIR-V are passed over.
///
/// A damaged part is an error in its place, after which the rest still comes. [`Inputs::only_kernels`] has no effect.
///
/// ```
/// use hsaco::analysis::{CodeObject, Inputs, extract};
///
/// let library = Inputs::paths(["../../examples/libsaxpy.so"]).only_gpus(&["MI300X".parse()?]);
/// let objects = extract(&library).collect::<Result<Vec<_>, _>>()?;
/// assert_eq!(objects.len(), 1);
/// assert_eq!(CodeObject::parse(&objects[0].data)?.kernels().len(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn extract(inputs: &Inputs) -> impl Iterator<Item = Result<Extracted, Error>> {
    code_objects(inputs).map(|entry| entry.and_then(load).map_err(Error::new))
}

/// The same code objects, not yet read.
pub fn code_objects(inputs: &Inputs) -> impl Iterator<Item = Found<Entry>> {
    let entries = inputs
        .search()
        .flat_map(|bundle| bundle.map_or_else(|damage| vec![Err(damage)], |it| it.checking_hashes().entries()));
    let counts = |entry: &Entry| entry.payload == Payload::CodeObject && inputs.wants_target(entry.row.target.as_ref());
    entries.filter(move |entry| entry.as_ref().map_or(true, counts))
}

fn load(entry: Entry) -> Found<Extracted> {
    let data = entry.data.with_bytes(<[u8]>::to_vec).map_err(|error| entry.damage(error))?;
    Ok(Extracted { origin: entry.origin, bundle: entry.bundle, target: entry.row.target, data })
}
