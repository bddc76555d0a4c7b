//! An [`Inventory`] as JSON. People keep these files as baselines, so every version stays readable.

use std::hash::BuildHasher;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hsaco_container::Origin;
use hsaco_gpu::TargetId;
use hsaco_io::text::{decode, json};
use hsaco_io::write_in_order;
use serde::{Deserialize, Serialize};

use super::{Error, Inventory, Kernel, Object};
use crate::occupancy::Registers;

/// Goes up only when an older hsaco would misread the file: a new field needs none.
const FORMAT_VERSION: u64 = 1;
/// How many rows a thread renders at a time.
const PIECE_SIZE: usize = 128;

impl Inventory {
    /// Writes what `hsaco kernels --json` prints.
    pub fn write_json(&self, out: &mut (dyn Write + Send)) -> io::Result<()> {
        write_json(&self.kernels().collect::<Vec<_>>(), &self.damage, out)
    }

    /// Reads what this or any earlier release wrote. Code objects without kernels are not in it.
    pub fn from_json(json: &[u8]) -> Result<Self, Error> {
        Ok(Saved::read(json)?.into())
    }
}

/// Reads a side of a diff. Where the file has clang's occupancy, that is lowered to the hardware's, so that a kernel
/// which has not changed does not seem to have lost a wave.
pub(crate) fn read_baseline(json: &[u8]) -> Result<Inventory, Error> {
    let saved = Saved::read(json)?;
    let has_clangs_occupancy = saved.occupancy_of.is_none();
    let mut inventory = Inventory::from(saved);
    for object in inventory.objects.iter_mut().filter(|_| has_clangs_occupancy) {
        let Some(processor) = object.target.as_ref().and_then(hsaco_gpu::target::processor) else { continue };
        for kernel in &mut object.kernels {
            let mut recounted = kernel.clone();
            Registers::new(kernel, None, processor).set_occupancy(&mut recounted);
            if recounted.occupancy < kernel.occupancy {
                *kernel = recounted;
            }
        }
    }
    Ok(inventory)
}

impl Saved {
    fn read(json: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }
        let json = &*decode(json);
        match serde_json::from_slice::<Versioned>(json).map_err(unreadable)?.format_version {
            FORMAT_VERSION => serde_json::from_slice(json).map_err(unreadable),
            other => Err(Error(format!("it has format version {other}; this hsaco reads version {FORMAT_VERSION}"))),
        }
    }
}

fn unreadable(error: serde_json::Error) -> Error {
    Error(format!("this is not the output of 'hsaco kernels --json': {error}"))
}

/// Whether a file that starts so is for [`Inventory::from_json`].
pub(crate) fn is_json(start: &[u8]) -> bool {
    decode(start).trim_ascii_start().starts_with(b"{")
}

/// The same as [`Inventory::write_json`], for any choice and order of kernels. Each takes one line.
pub fn write_json(rows: &[(&Object, &Kernel)], damage: &[Error], out: &mut (dyn Write + Send)) -> io::Result<()> {
    write!(out, "{{\n  \"format_version\": {FORMAT_VERSION},\n  \"damage\": {},", json(&damage))?;
    out.write_all(b"\n  \"occupancy_of\": \"hardware\",\n  \"kernels\": [")?;
    let (names, pieces) = (Names::default(), rows.chunks(PIECE_SIZE).enumerate());
    write_in_order(
        pieces,
        |(number, piece), text| push_rows(piece, number == 0, &names, text),
        rows.len() > PIECE_SIZE,
        out,
    )?;
    out.write_all(b"\n  ]\n}\n")
}

/// The start of each kernel's row. Every target has the same names, and demangling one costs as much as twenty rows.
#[derive(Default)]
struct Names<'a> {
    /// Threads seldom want the same one.
    shards: [Mutex<HashTable<Name<'a>>>; 32],
    hasher: RandomState,
}

/// Its hash, its mangled text and its fields.
type Name<'a> = (u64, &'a str, Arc<str>);

impl<'a> Names<'a> {
    fn fields(&self, kernel: &'a Kernel) -> Arc<str> {
        let hash = self.hasher.hash_one(&kernel.name);
        let shard = &self.shards[(hash >> 32) as usize % self.shards.len()];
        if let Some((.., known)) = lock(shard).find(hash, |(_, name, _)| *name == kernel.name) {
            return known.clone();
        }
        let fields = Arc::<str>::from(name_fields(kernel));
        lock(shard).insert_unique(hash, (hash, &kernel.name, fields.clone()), |entry| entry.0);
        fields
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn push_rows<'a>(rows: &[(&Object, &'a Kernel)], mut is_first: bool, names: &Names<'a>, text: &mut Vec<u8>) {
    for rows in rows.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
        let Object { origin, bundle, target, .. } = rows[0].0;
        let place = json(&ObjectFields { origin, bundle: *bundle, target });
        for (_, kernel) in rows {
            text.extend_from_slice(if std::mem::take(&mut is_first) { b"\n    " } else { b",\n    " });
            text.extend_from_slice(names.fields(kernel).as_bytes());
            push_figures(kernel, text);
            text.extend_from_slice(&place.as_bytes()[1..]);
        }
    }
}

/// The start of a kernel's JSON object.
fn name_fields(kernel: &Kernel) -> String {
    format!("{{\"name\":{},\"demangled\":{}", json(&kernel.name), json(&kernel.demangled()))
}

/// Appends the fields of a kernel after its name, with a comma before and after.
fn push_figures(kernel: &Kernel, text: &mut Vec<u8>) {
    macro_rules! push {
        ($($field:ident),*) => {
            let Kernel { name: _, $($field),* } = kernel;
            $(
                text.extend_from_slice(concat!(",\"", stringify!($field), "\":").as_bytes());
                serde_json::to_writer(&mut *text, $field).expect("memory takes any write");
            )*
        };
    }
    push! {
        vgprs, agprs, sgprs, vgpr_spills, sgpr_spills, scratch_bytes, dynamic_stack, lds_bytes, code_bytes, wave_size,
        max_workgroup_size, occupancy, max_occupancy, limits, has_metadata, dynamic_lds_bytes, workgroup_size,
        matrix_instructions, loop_spills
    }
    text.push(b',');
}

#[derive(Serialize)]
struct ObjectFields<'a> {
    #[serde(flatten)]
    origin: &'a Origin,
    bundle: usize,
    target: &'a Option<TargetId>,
}

#[derive(Deserialize)]
struct Saved {
    #[serde(default)]
    damage: Vec<String>,
    occupancy_of: Option<String>,
    kernels: Vec<SavedRow>,
}

#[derive(Deserialize)]
struct SavedRow {
    #[serde(flatten)]
    kernel: Kernel,
    file: String,
    members: Vec<String>,
    bundle: usize,
    target: Option<String>,
}

impl From<Saved> for Inventory {
    fn from(saved: Saved) -> Self {
        let mut objects: Vec<Object> = Vec::new();
        for SavedRow { kernel, file, members, bundle, target } in saved.kernels {
            let origin = hsaco_container::origin(Path::new(&file).into(), members.into());
            let target = target.as_deref().map(hsaco_gpu::target::from_file);
            match objects.last_mut() {
                Some(last) if (&last.origin, last.bundle, &last.target) == (&origin, bundle, &target) => {
                    last.kernels.push(kernel);
                }
                _ => objects.push(Object { origin, bundle, target, kernels: vec![kernel] }),
            }
        }
        Self { objects, damage: saved.damage.into_iter().map(Error).collect() }
    }
}
