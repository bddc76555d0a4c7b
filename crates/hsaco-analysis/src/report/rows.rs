//! The page's table, within a fixed size. If not all kernels fit, each library lists its most telling ones for each
//! target, and the others are summed up, so that every total and chart still counts them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use hsaco_container::Origin;
use hsaco_elf::demangle;
use hsaco_gpu::TargetId;
use hsaco_io::text::printable;
use rayon::prelude::*;
use serde::Serialize;

use super::libraries::Libraries;
use crate::html::script_json;
use crate::{Inventory, Kernel, Object};

/// The bytes for listed kernels. With the sums and the libraries, the page stays under 10 MB.
const LISTED_BYTES: usize = 7_000_000;
/// A row takes at least two bytes for each column.
const MOST_LISTED: usize = LISTED_BYTES / (2 * (FIGURES.len() + 5));
/// At up to 80 bytes each.
const MOST_SUMS: usize = 25_000;
/// The smaller ones count as one.
const MOST_LIBRARIES: usize = 1000;
/// Bytes of a library's name, of which the end is kept.
const LONGEST_NAME: usize = 300;
/// The bars of the chart of spills start at the powers of this.
const SPILL_STEP: u32 = 4;

type Figure = fn(&Kernel) -> Option<u64>;

const FIGURES: &[(&str, Figure)] = &[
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

#[derive(Serialize)]
pub(super) struct Rows {
    libraries: Vec<String>,
    files: Vec<String>,
    targets: Vec<String>,
    names: Vec<String>,
    limits: Vec<String>,
    /// A number for each listed kernel in each column. Five of them are indices into the lists above.
    columns: BTreeMap<&'static str, Vec<Option<u64>>>,
    /// The same for the sums, which have fewer columns and a `count`.
    sums: BTreeMap<&'static str, Vec<Option<u64>>>,
}

#[derive(Clone, Copy)]
struct Row<'a> {
    object: &'a Object,
    kernel: &'a Kernel,
    library: usize,
    target: usize,
}

/// What the kernels of one sum have in common.
const SUM_KEYS: [&str; 6] = ["library", "target", "occupancy", "maxOccupancy", "vgprSpills", "sgprSpills"];

impl Row<'_> {
    fn sum_key(&self) -> [Option<u64>; SUM_KEYS.len()] {
        let Kernel { occupancy, max_occupancy, vgpr_spills, sgpr_spills, .. } = *self.kernel;
        let (library, target) = (Some(self.library as u32), Some(self.target as u32));
        [library, target, occupancy, max_occupancy, spill_bar(vgpr_spills), spill_bar(sgpr_spills)]
            .map(|it| Some(it?.into()))
    }

    fn spills(&self) -> bool {
        self.kernel.vgpr_spills.max(self.kernel.sgpr_spills) > Some(0)
    }

    /// At most. The index of a name or a file has up to six digits, and that of a limit up to three.
    fn size(&self) -> usize {
        let figures = FIGURES.iter().map(|(_, figure)| figure(self.kernel));
        let numbers = figures.chain([self.library, self.target].map(|index| Some(index as u64)));
        numbers.map(|it| it.map_or(4, |it| it.max(1).ilog10() as usize + 1) + 1).sum::<usize>() + 7 + 7 + 4
    }
}

fn spill_bar(spills: Option<u32>) -> Option<u32> {
    Some(SPILL_STEP.pow(spills?.checked_ilog(SPILL_STEP)?))
}

impl Rows {
    pub fn fitted(inventory: &Inventory, libraries: &Libraries) -> Self {
        let (targets, target_numbers) = numbered(inventory.objects.iter().map(|object| &object.target));
        let mut rows = Vec::new();
        for (number, object) in inventory.objects.iter().enumerate() {
            let (library, target) = (libraries.of_object[number], target_numbers[number].unwrap_or_default() as usize);
            rows.extend(object.kernels.iter().map(|kernel| Row { object, kernel, library, target }));
        }
        let libraries = merge_small_libraries(&mut rows, &libraries.names);
        let (is_listed, demangled) = choose(&rows);
        let listed: Vec<Row> =
            rows.iter().zip(&is_listed).filter(|(_, listed)| **listed).map(|(row, _)| *row).collect();
        let (files, file) = numbered(listed.iter().map(|row| &row.object.origin));
        let (names, name) = numbered(listed.iter().map(|row| &*row.kernel.name));
        let (limits, limit) = numbered(listed.iter().map(|row| &row.kernel.limits));
        let mut columns = BTreeMap::from([("file", file), ("name", name), ("limit", limit)]);
        columns.insert("library", listed.iter().map(|row| Some(row.library as u64)).collect());
        columns.insert("target", listed.iter().map(|row| Some(row.target as u64)).collect());
        for (name, figure) in FIGURES {
            columns.insert(name, listed.iter().map(|row| figure(row.kernel)).collect());
        }
        Self {
            libraries,
            files: files.into_iter().map(shown).collect(),
            targets: targets.iter().map(|it| it.as_ref().map_or("unknown".into(), TargetId::to_string)).collect(),
            names: names.iter().map(|name| demangled[name].clone()).collect(),
            limits: limits
                .iter()
                .map(|all| all.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
                .collect(),
            columns,
            sums: sums(rows.iter().zip(&is_listed).filter(|(_, listed)| !**listed).map(|(row, _)| row)),
        }
    }
}

fn shown(file: &Origin) -> String {
    printable(&file.to_string()).into_owned()
}

/// Makes one of all but the largest libraries, as far as it takes to bound the sums. Returns the names.
fn merge_small_libraries(rows: &mut [Row], names: &[Origin]) -> Vec<String> {
    let mut sizes = vec![0; names.len()];
    rows.iter().for_each(|row| sizes[row.library] += row.kernel.code_bytes);
    let mut kept: Vec<usize> = numbered(rows.iter().map(|row| row.library)).0;
    let (all, old) = (kept.len(), rows.iter().map(|row| row.library).collect::<Vec<_>>());
    let mut most = MOST_LIBRARIES;
    loop {
        kept.sort_by_key(|&library| Reverse(sizes[library]));
        kept.truncate(most);
        kept.sort_unstable();
        for (row, old) in rows.iter_mut().zip(&old) {
            row.library = kept.binary_search(old).unwrap_or(kept.len());
        }
        if kept.is_empty() || rows.iter().map(Row::sum_key).collect::<HashSet<_>>().len() <= MOST_SUMS {
            break;
        }
        most = kept.len() / 2;
    }
    let mut shown: Vec<_> = kept.iter().map(|&library| end_of(shown(&names[library]))).collect();
    shown.extend((all > kept.len()).then(|| format!("{} smaller files", all - kept.len())));
    shown
}

fn end_of(name: String) -> String {
    let excess = name.len().saturating_sub(LONGEST_NAME);
    match name.char_indices().find(|&(at, _)| at >= excess) {
        Some((at @ 1.., _)) => format!("…{}", &name[at..]),
        _ => name,
    }
}

/// Which rows are listed, and the text for their names.
fn choose<'a>(rows: &[Row<'a>]) -> (Vec<bool>, HashMap<&'a str, String>) {
    let mut order = in_order_of_interest(rows);
    order.truncate(MOST_LISTED);
    let (mut is_listed, mut demangled) = (vec![false; rows.len()], HashMap::<&str, String>::default());
    let (mut size, mut names, mut files) = (0, HashSet::default(), HashSet::default());
    // In steps, because long names fill the page early.
    for step in order.chunks(8192) {
        let new = step.iter().map(|&row| &*rows[row].kernel.name).filter(|name| !demangled.contains_key(name));
        let texts = numbered(new).0.into_par_iter().map(|it| (it, printable(&demangle(it.as_bytes())).into_owned()));
        demangled.extend(texts.collect::<Vec<_>>());
        for &index in step {
            let Row { object, kernel, .. } = rows[index];
            size += rows[index].size();
            if names.insert(&*kernel.name) {
                size += script_json(&demangled[&*kernel.name]).len() + 1;
            }
            if files.insert(&object.origin) {
                size += script_json(&shown(&object.origin)).len() + 1;
            }
            if size > LISTED_BYTES {
                return (is_listed, demangled);
            }
            is_listed[index] = true;
        }
    }
    (is_listed, demangled)
}

/// Each library's first kernel for each target, then its second, and so on: those that spill, and then the largest.
fn in_order_of_interest(rows: &[Row]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.sort_by_key(|&index| Reverse((rows[index].spills(), rows[index].kernel.code_bytes)));
    let (mut counts, mut ranks) = (HashMap::<_, usize>::default(), vec![0; rows.len()]);
    for &index in &order {
        let count = counts.entry((rows[index].library, rows[index].target)).or_default();
        (ranks[index], *count) = (*count, *count + 1);
    }
    order.sort_by_key(|&index| ranks[index]);
    order
}

fn sums<'a>(rows: impl Iterator<Item = &'a Row<'a>>) -> BTreeMap<&'static str, Vec<Option<u64>>> {
    let mut sums = BTreeMap::<_, (u64, u64)>::new();
    for row in rows {
        let (count, code) = sums.entry(row.sum_key()).or_default();
        (*count, *code) = (*count + 1, *code + row.kernel.code_bytes);
    }
    let mut columns = BTreeMap::new();
    for (place, name) in SUM_KEYS.into_iter().enumerate() {
        columns.insert(name, sums.keys().map(|key| key[place]).collect());
    }
    columns.insert("count", sums.values().map(|&(count, _)| Some(count)).collect());
    columns.insert("code", sums.values().map(|&(_, code)| Some(code)).collect());
    columns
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
