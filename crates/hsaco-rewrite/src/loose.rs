//! The files of a folder or a wheel that are only for other GPUs, and go as a whole.
//!
//! A file goes only if both its name and its code say so, and only where a file beside it serves a GPU that is kept.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use hsaco_container::{Bundle, Format, Found, Origin, Row, Search};
use hsaco_gpu::TargetId;
use hsaco_io::{Kind, Region};
use hsaco_runtime::{Fit, GpuNames, Label, tensile};

use super::{Report, with_others};

/// What a file holds that is nothing but GPU code.
#[derive(Clone, Debug)]
pub(crate) struct LooseCode {
    rows: Vec<Row>,
    kind: Kind,
}

impl LooseCode {
    /// `None` for a file of any other kind, and for one that has anything but code for AMD GPUs that it names.
    pub fn read(origin: &Origin, file: &Region) -> Found<Option<Self>> {
        let kind = file.kind().map_err(|error| origin.unreadable(error))?;
        if !matches!(kind, Kind::CodeObject | Kind::PlainBundle | Kind::CompressedBundle | Kind::Kpack | Kind::Aks2) {
            return Ok(None);
        }
        let mut rows = Vec::new();
        for bundle in Search::within(origin.clone(), file.clone()) {
            rows.extend(rows_of(&bundle?)?);
        }
        let is_known = !rows.is_empty() && rows.iter().all(|row| row.target.is_some() && row.is_for_amdgpu());
        Ok(is_known.then_some(Self { rows, kind }))
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Whether it is a bundle of which a part stays, so that it is pruned as a library is.
    pub fn is_for_rewriting(&self, keep: &[TargetId]) -> bool {
        matches!(self.kind, Kind::PlainBundle | Kind::CompressedBundle) && serves(&self.rows, keep)
    }
}

/// Its entries but the host's. A code object has its own target.
pub(crate) fn rows_of(bundle: &Bundle) -> Found<Vec<Row>> {
    match bundle.format() {
        Format::Bare => bundle.entries().into_iter().map(|entry| Ok(entry?.row)).collect(),
        _ => Ok(bundle.table()?.into_iter().filter(|row| row.size > 0).collect()),
    }
}

pub(crate) fn serves(rows: &[Row], keep: &[TargetId]) -> bool {
    let mut targets = rows.iter().filter_map(|row| row.target.as_ref());
    targets.any(|target| keep.iter().any(|gpu| Fit::of(target, gpu).is_some()))
}

/// Something in a folder or a wheel.
pub(crate) struct Part<'a> {
    pub origin: Origin,
    /// From the top.
    pub path: &'a Path,
    pub size: u64,
    pub node: Node<'a>,
}

pub(crate) enum Node<'a> {
    Code(&'a LooseCode),
    /// A file without GPU code.
    OtherFile,
    /// What always stays, as a library does.
    Fixed,
    Folder,
    /// With the path of what it leads to in the end, if that is a part too.
    Link(Option<&'a Path>),
}

/// The numbers of the parts that go. Each comes before those that prove it to be for other GPUs, so that a run which is
/// cut short can be repeated.
pub(crate) fn removals(parts: &[Part], keep: &[TargetId], force: bool, report: &mut Report) -> Vec<usize> {
    let tree = Tree::new(parts, keep);
    let (needed, served) = (tree.needed_through_links(), tree.served_sets());
    let mut code = tree.code_for_others();
    code.retain(|&index| !needed.contains(&index) && (force || served.contains(&tree.set_that_leaves_out(index))));
    let mut data = tree.tensile_data_of(&code);
    data.retain(|index| !needed.contains(index));
    let mut gone: BTreeSet<usize> = code.iter().chain(&data).copied().collect();
    let (mut links, mut folders) = (Vec::new(), Vec::new());
    // A link to a folder goes with that folder, and can be the last thing in another.
    for _ in 0..2 {
        links.extend(tree.add_dead_links(&mut gone));
        folders.extend(tree.add_empty_folders(&mut gone, &needed));
    }
    tree.report(&gone, report);
    let order = [links, data, code, folders].concat();
    report.removed.extend(order.iter().map(|&index| (parts[index].origin.clone(), parts[index].size)));
    order
}

/// Files among which a program chooses by name. The archives of several libraries share a folder, so for those it has
/// the start of their name too.
type Set = (Origin, String);

struct Tree<'a> {
    parts: &'a [Part<'a>],
    keep: &'a [TargetId],
    labels: Vec<Vec<Label>>,
    by_path: BTreeMap<&'a Path, usize>,
}

fn labels_of(path: &Path) -> Vec<Label> {
    hsaco_runtime::labels(&Origin::new(path), Path::new(""))
}

fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

impl<'a> Tree<'a> {
    fn new(parts: &'a [Part], keep: &'a [TargetId]) -> Self {
        let labels = parts.iter().map(|part| labels_of(part.path)).collect();
        Self { parts, keep, labels, by_path: parts.iter().map(|part| part.path).zip(0..).collect() }
    }

    fn names_a_kept_gpu(&self, names: &GpuNames) -> bool {
        self.keep.iter().any(|gpu| names.cover(gpu))
    }

    /// The innermost name counts: a family's folder can have a file for each member.
    fn are_for_others(&self, labels: &[Label]) -> bool {
        labels.last().is_some_and(|label| !self.names_a_kept_gpu(&label.names))
    }

    fn code(&self) -> impl Iterator<Item = (usize, &'a LooseCode)> {
        let nodes = self.parts.iter().map(|part| &part.node).enumerate();
        nodes.filter_map(|(index, node)| if let Node::Code(code) = node { Some((index, *code)) } else { None })
    }

    /// Each link with the part that it leads to.
    fn links(&self) -> impl Iterator<Item = (usize, usize)> {
        self.parts.iter().enumerate().filter_map(|(index, part)| match part.node {
            Node::Link(target) => Some((index, *self.by_path.get(target?)?)),
            _ => None,
        })
    }

    /// The part at `path`, and all that are below it.
    fn within(&self, path: &'a Path) -> impl Iterator<Item = usize> {
        self.by_path.range(path..).take_while(move |(other, _)| other.starts_with(path)).map(|(_, &index)| index)
    }

    fn code_for_others(&self) -> Vec<usize> {
        let unused = self.code().filter(|(_, code)| !serves(&code.rows, self.keep));
        unused.map(|(index, _)| index).filter(|&index| self.are_for_others(&self.labels[index])).collect()
    }

    fn set(&self, index: usize, label: &Label) -> Set {
        let name = name_of(self.parts[index].path);
        let group = name.split_once("gfx").filter(|_| name.ends_with(".kpack")).map_or("", |(group, _)| group);
        (label.set.clone(), group.to_owned())
    }

    /// For a part that is for other GPUs.
    fn set_that_leaves_out(&self, index: usize) -> Set {
        let labels = &self.labels[index];
        self.set(index, labels.iter().find(|label| !self.names_a_kept_gpu(&label.names)).unwrap_or(&labels[0]))
    }

    /// Those that have code for a kept GPU, or a link with its name.
    fn served_sets(&self) -> BTreeSet<Set> {
        let code = self.code().filter(|(_, code)| serves(&code.rows, self.keep)).map(|(index, _)| index);
        let links = self.links().map(|(link, _)| link).filter(|&link| !self.are_for_others(&self.labels[link]));
        code.chain(links).flat_map(|index| self.labels[index].iter().map(move |label| self.set(index, label))).collect()
    }

    /// The parts that a link gives a name which is not for other GPUs.
    fn needed_through_links(&self) -> BTreeSet<usize> {
        let mut needed = BTreeSet::new();
        for (link, target) in self.links() {
            let (link, top) = (self.parts[link].path, self.parts[target].path);
            let is_for_kept_gpu = self.names_a_kept_gpu(&GpuNames::in_name(&name_of(link)));
            for index in self.within(top).filter(|&index| self.are_for_others(&self.labels[index])) {
                let alias: PathBuf =
                    link.iter().chain(self.parts[index].path.iter().skip(top.iter().count())).collect();
                if is_for_kept_gpu || !self.are_for_others(&labels_of(&alias)) {
                    needed.insert(index);
                }
            }
            if is_for_kept_gpu && tensile::is_index_of_a_gpu(&name_of(top)) {
                needed.extend(self.named_alike(top));
            }
        }
        needed
    }

    /// The files beside this one that have its GPU in their names.
    fn named_alike(&self, file: &'a Path) -> impl Iterator<Item = usize> {
        let names = GpuNames::in_name(&name_of(file));
        let beside = self.within(file.parent().unwrap_or(file));
        beside.filter(move |&index| names.overlap(&GpuNames::in_name(&name_of(self.parts[index].path))))
    }

    /// Tensile's data files for the `code` that goes: those with its GPU's name, and all in a folder that is for that
    /// GPU and keeps no code.
    fn tensile_data_of(&self, code: &[usize]) -> Vec<usize> {
        let mut losses = BTreeSet::new();
        for &index in code.iter().filter(|&&index| tensile::is_its_file(&name_of(self.parts[index].path))) {
            losses.insert((self.parts[index].path.parent(), self.labels[index].last().map(|label| &label.names)));
        }
        let staying = self.code().filter(|(index, _)| code.binary_search(index).is_err());
        let with_code: BTreeSet<_> = staying.map(|(index, _)| self.parts[index].path.parent()).collect();
        let mut data = Vec::new();
        for (index, part) in self.parts.iter().enumerate().filter(|(_, part)| matches!(part.node, Node::OtherFile)) {
            let (folder, name) = (part.path.parent(), name_of(part.path));
            if losses.contains(&(folder, self.labels[index].last().map(|label| &label.names)))
                && tensile::is_data(&name)
                && !(GpuNames::in_name(&name).is_empty() && with_code.contains(&folder))
            {
                data.push(index);
            }
        }
        data
    }

    fn add_dead_links(&self, gone: &mut BTreeSet<usize>) -> Vec<usize> {
        let mut dead = Vec::new();
        for (link, target) in self.links() {
            if gone.contains(&target) && self.are_for_others(&self.labels[link]) && gone.insert(link) {
                dead.push(link);
            }
        }
        dead
    }

    /// The innermost first.
    fn add_empty_folders(&self, gone: &mut BTreeSet<usize>, needed: &BTreeSet<usize>) -> Vec<usize> {
        let mut empty = Vec::new();
        for (&path, &index) in self.by_path.iter().rev() {
            if matches!(self.parts[index].node, Node::Folder)
                && self.are_for_others(&self.labels[index])
                && !needed.contains(&index)
                && self.within(path).all(|inner| inner == index || gone.contains(&inner))
                && gone.insert(index)
            {
                empty.push(index);
            }
        }
        empty
    }

    /// Counts the code that is not rewritten, and names what stays though no kept GPU can use it.
    fn report(&self, gone: &BTreeSet<usize>, report: &mut Report) {
        let mut unused = BTreeMap::<_, Vec<&Origin>>::new();
        for (index, code) in self.code().filter(|(_, code)| !code.is_for_rewriting(self.keep)) {
            if gone.contains(&index) {
                report.loose.removed.extend_from_slice(&code.rows);
                continue;
            }
            report.loose.kept.extend_from_slice(&code.rows);
            if !serves(&code.rows, self.keep) {
                let set = self.labels[index].first().map(|label| &label.set);
                unused.entry(set).or_default().push(&self.parts[index].origin);
            }
        }
        for files in unused.values() {
            let place = with_others(files[0], files.len() - 1);
            let left = if files.len() == 1 { "it is left as it is" } else { "they are left as they are" };
            report.warnings.push(format!("{place}: {left}, with code only for other GPUs"));
        }
    }
}
