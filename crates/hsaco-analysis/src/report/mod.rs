//! One HTML page about some kernels. It carries its data, style and script, and loads nothing.

use std::hash::Hash;
use std::io::{self, Write};

use foldhash::HashMap;
use hsaco_elf::demangle;
use hsaco_gpu::TargetId;
use hsaco_io::text::printable;
use rayon::prelude::*;
use serde::Serialize;

use super::{Error, Inventory, Kernel};

const PAGE: &str = include_str!("page.html");

/// What `page.js` reads.
#[derive(Serialize)]
struct Data<'a> {
    title: &'a str,
    damage: &'a [Error],
    files: Vec<String>,
    targets: Vec<String>,
    names: Vec<String>,
    limits: Vec<String>,
    /// A number for each kernel in each column. The first four are indices into the lists above.
    columns: std::collections::BTreeMap<&'static str, Vec<Option<u64>>>,
}

type Figure = fn(&Kernel) -> Option<u64>;

static FIGURES: &[(&str, Figure)] = &[
    ("vgprs", |kernel| Some(kernel.vgprs.into())),
    ("agprs", |kernel| kernel.agprs.map(u64::from)),
    ("sgprs", |kernel| kernel.sgprs.map(u64::from)),
    ("vgprSpills", |kernel| kernel.vgpr_spills.map(u64::from)),
    ("sgprSpills", |kernel| kernel.sgpr_spills.map(u64::from)),
    ("scratch", |kernel| Some(kernel.scratch_bytes.into())),
    ("dynamicStack", |kernel| Some(kernel.dynamic_stack.into())),
    ("lds", |kernel| Some(kernel.lds_bytes.into())),
    ("code", |kernel| Some(kernel.code_bytes)),
    ("wave", |kernel| Some(kernel.wave_size.into())),
    ("occupancy", |kernel| kernel.occupancy.map(u64::from)),
    ("maxOccupancy", |kernel| kernel.max_occupancy.map(u64::from)),
];

/// Writes the page of `hsaco report`.
pub fn write_report(inventory: &Inventory, title: &str, out: &mut dyn Write) -> io::Result<()> {
    let (files, file) = numbered(inventory.kernels().map(|(object, _)| &object.origin));
    let (targets, target) = numbered(inventory.kernels().map(|(object, _)| &object.target));
    let (names, name) = numbered(inventory.kernels().map(|(_, kernel)| &kernel.name));
    let (limits, limit) = numbered(inventory.kernels().map(|(_, kernel)| &kernel.limits));
    let figures = FIGURES.iter().map(|(name, figure)| (*name, inventory.kernels().map(|(_, it)| figure(it)).collect()));
    let data = Data {
        title: &printable(title),
        damage: &inventory.damage,
        files: files.iter().map(|origin| printable(&origin.to_string()).into_owned()).collect(),
        targets: targets.iter().map(|target| target.as_ref().map_or("unknown".into(), TargetId::to_string)).collect(),
        names: names.par_iter().map(|name| printable(&demangle(name.as_bytes())).into_owned()).collect(),
        limits: limits.iter().map(|all| all.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")).collect(),
        columns: figures.chain([("file", file), ("target", target), ("name", name), ("limit", limit)]).collect(),
    };
    crate::html::write(PAGE, include_str!("page.css"), include_str!("page.js"), &data, out)
}

/// The distinct values in the order in which they come, and the index of each value among them.
fn numbered<T: Copy + Eq + Hash>(values: impl Iterator<Item = T>) -> (Vec<T>, Vec<Option<u64>>) {
    let (mut distinct, mut numbers) = (Vec::new(), HashMap::default());
    let mut indices = Vec::new();
    for value in values {
        let next = distinct.len() as u64;
        let number = *numbers.entry(value).or_insert(next);
        if number == next {
            distinct.push(value);
        }
        indices.push(Some(number));
    }
    (distinct, indices)
}
