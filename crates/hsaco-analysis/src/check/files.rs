//! What each file under the inputs offers the runtime.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use hsaco_container::{Bundle, Damage, Format, Found, Noted, Origin, Search, Split};
use hsaco_gpu::TargetId;
use hsaco_io::kind::Unread;
use hsaco_io::{Fault, invalid};
use hsaco_runtime::{Choices, Label, Loader, RuntimeLink, libraries, tensile};

use super::runtime::{self, Runtime};
use crate::inputs::Files;
use crate::{Error, Inputs, Machine};

pub(super) struct Survey {
    /// Those that are sound, and the indices of Tensile, which have no offers.
    pub files: Vec<File>,
    /// All that have a name from Tensile, whatever they hold.
    pub tensile_files: BTreeSet<Origin>,
    pub without_code: Vec<PathBuf>,
    pub damage: Vec<Error>,
    pub unread: Vec<Error>,
}

pub(super) struct File {
    pub origin: Origin,
    pub offers: Vec<Offer>,
    /// Whether it is a library or a program, and not loose code.
    pub is_host: bool,
    /// The parts of its path that say which GPUs it is for.
    pub labels: Vec<Label>,
    pub runtime: Runtime,
}

/// A bundle, or some pieces of code that are one choice.
pub(super) struct Offer {
    pub index: usize,
    pub choices: Choices,
    pub split: Option<Split>,
}

impl File {
    pub fn targets(&self) -> impl Iterator<Item = &TargetId> {
        self.offers.iter().flat_map(|offer| offer.choices.targets())
    }
}

/// One bundle, as the search found it.
struct Sighting {
    origin: Origin,
    offer: Offer,
    is_in_host: bool,
    /// Read only with a file's first bundle.
    link: Option<RuntimeLink>,
}

impl Sighting {
    fn of(bundle: &Bundle, gpus: &[TargetId]) -> Found<Option<Self>> {
        let Some(choices) = Choices::read(bundle, gpus)? else { return Ok(None) };
        let link = match &bundle.host {
            Some(host) if bundle.index == 0 => host.with_bytes(RuntimeLink::of).map_err(|it| bundle.damage(it))?,
            _ => None,
        };
        let is_in_host = bundle.host.is_some() || bundle.split().is_some_and(Split::has_library);
        let offer = Offer { index: bundle.index, choices, split: bundle.split().cloned() };
        Ok(Some(Self { origin: bundle.origin.clone(), offer, is_in_host, link }))
    }
}

/// A path that was given, and what is judged with it.
struct Root {
    given: PathBuf,
    needed: Vec<PathBuf>,
}

impl Survey {
    pub fn of(inputs: &Inputs, machine: &Machine) -> Self {
        let (roots, mut damage) = roots_of(inputs);
        let paths = paths_to_search(&roots);
        let search = if matches!(inputs.files, Files::Paths(_)) { Search::new(&paths) } else { inputs.search() };
        let (noted, gpus) = (Noted::named(tensile::is_its_file), machine.possible_gpus());
        let mut sightings = Vec::new();
        for found in search.noting(&noted).map_headers(|bundle| {
            inputs.reach(&bundle);
            Sighting::of(&bundle, &gpus).transpose().into_iter().collect()
        }) {
            match found {
                Ok(sighting) => sightings.push(sighting),
                Err(part) => damage.push(part),
            }
        }
        let (mut unread, mut damage): (Vec<_>, Vec<_>) = damage.into_iter().partition(is_database);
        let mut without_code = Vec::new();
        for root in roots_without_code(&roots, &sightings, &damage) {
            // Where there is nothing else, the answer depends on what was not read.
            let count = damage.len();
            damage.extend(unread.extract_if(.., |database| database.origin.path.starts_with(root)));
            without_code.extend((damage.len() == count).then(|| root.to_owned()));
        }
        let damaged: BTreeSet<&Origin> = damage.iter().map(|part| &part.origin).collect();
        sightings.retain(|sighting| !damaged.contains(&sighting.origin));
        let tensile_files = BTreeSet::from_iter(noted.take());
        let mut files = by_file(sightings, machine);
        // A folder with damaged code has no verdict for lack of it.
        if damage.is_empty() {
            files.extend(indices_among(&tensile_files, machine));
        }
        let searched: BTreeSet<&Path> = paths.into_iter().collect();
        for file in &mut files {
            file.place_under(&searched);
        }
        drop_disproved_labels(&mut files);
        runtime::share_with_loose_code(&mut files);
        let [damage, unread] = [damage, unread].map(|parts| parts.into_iter().map(Error::new).collect());
        Self { files, tensile_files, without_code, damage, unread }
    }
}

fn is_database(damage: &Damage) -> bool {
    matches!(damage.fault, Fault::Unread(Unread::Database))
}

/// A library that a program needs and that is not there counts as damage, since it could lack the code.
fn roots_of(inputs: &Inputs) -> (Vec<Root>, Vec<Damage>) {
    let (mut roots, mut damage) = (Vec::new(), Vec::new());
    for given in inputs.roots() {
        let is_on_disk = matches!(inputs.files, Files::Paths(_)) && given != Path::new("-");
        let needs = if is_on_disk { libraries::needed_by(given) } else { libraries::Needs::default() };
        for (user, name) in needs.missing {
            let fault =
                invalid!("{} needs it, but it was not found; LD_LIBRARY_PATH can name its folder", user.display());
            damage.push(Origin::new(given).member(&name).unreadable(fault));
        }
        roots.push(Root { given: given.to_owned(), needed: needs.found });
    }
    (roots, damage)
}

/// A library that several programs need is searched once.
fn paths_to_search(roots: &[Root]) -> Vec<&Path> {
    let mut paths: Vec<&Path> = roots.iter().map(|root| &*root.given).collect();
    let mut seen = BTreeSet::new();
    paths.extend(roots.iter().flat_map(|root| &root.needed).filter(|&path| seen.insert(path)).map(PathBuf::as_path));
    paths
}

/// The inputs under which neither GPU code nor damage was found.
fn roots_without_code<'a>(roots: &'a [Root], sightings: &[Sighting], damage: &[Damage]) -> Vec<&'a Path> {
    let mut found: BTreeSet<&Path> = damage.iter().map(|part| &*part.origin.path).collect();
    for Sighting { origin, offer, .. } in sightings {
        found.insert(&origin.path);
        found.extend(offer.split.iter().flat_map(Split::archives).map(|archive| &*archive.path));
    }
    let mut without_code = Vec::new();
    for root in roots {
        let mut paths = root.needed.iter().chain([&root.given]).map(PathBuf::as_path);
        if paths.all(|top| found.range(top..).next().is_none_or(|path| !path.starts_with(top))) {
            without_code.push(&*root.given);
        }
    }
    without_code
}

fn by_file(sightings: Vec<Sighting>, machine: &Machine) -> Vec<File> {
    let mut files: Vec<File> = Vec::new();
    let mut numbers = HashMap::<Origin, usize>::default();
    for Sighting { origin, mut offer, is_in_host, link } in sightings {
        let number = *numbers.entry(origin.clone()).or_insert(files.len());
        if number == files.len() {
            let runtime = Runtime::of(link, machine);
            files.push(File { origin, offers: Vec::new(), is_host: is_in_host, labels: Vec::new(), runtime });
        }
        let offers = &mut files[number].offers;
        let may_join = matches!(offer.choices.format(), Format::Bare | Format::OffloadBinary);
        if !(may_join && offers.iter_mut().any(|other| other.choices.absorb(&mut offer.choices))) {
            offers.push(offer);
        }
    }
    files
}

/// An index shows that there should be code beside it.
fn indices_among(tensile_files: &BTreeSet<Origin>, machine: &Machine) -> Vec<File> {
    let (mut files, runtime) = (Vec::new(), Runtime::of(None, machine));
    for origin in tensile_files.iter().filter(|file| tensile::is_index_of_a_gpu(&file.file_name())) {
        files.push(File { origin: origin.clone(), offers: Vec::new(), is_host: false, labels: Vec::new(), runtime });
    }
    files
}

/// A folder is not for the GPU in its name if it has code for another, under that one's name.
fn drop_disproved_labels(files: &mut [File]) {
    let mut disproved = BTreeSet::new();
    for file in files.iter() {
        if let Some((own, outer)) = file.labels.split_last()
            && let Some(target) = file.targets().find(|target| own.names.cover(target))
        {
            disproved.extend(outer.iter().filter(|label| !label.names.cover(target)).cloned());
        }
    }
    for file in files {
        file.labels.retain(|label| !disproved.contains(label));
        hsaco_runtime::drop_repeated(&mut file.labels);
    }
}

impl File {
    /// A file that was asked about stands alone. One that is part of something may be for other GPUs, or for a linker.
    fn place_under(&mut self, roots: &BTreeSet<&Path>) {
        let root = self.origin.path.ancestors().find(|folder| roots.contains(folder)).unwrap_or(&self.origin.path);
        let mut labels = hsaco_runtime::labels(&self.origin, root);
        // A name says nothing of a file that has code for other GPUs too.
        let processors: BTreeSet<_> = self.targets().map(TargetId::processor_name).collect();
        labels.retain(|label| processors.len() <= 1 || self.targets().all(|target| label.names.cover(target)));
        let is_part = root != &*self.origin.path || !self.origin.members.is_empty();
        let name = self.origin.file_name();
        if is_part && [".o", ".obj"].iter().any(|ending| name.ends_with(ending)) {
            let unlinked = self.offers.iter_mut().map(|offer| &mut offer.choices);
            for choices in unlinked.filter(|it| !matches!(it.format(), Format::Plain | Format::Compressed(_))) {
                choices.loader = Loader::Other;
            }
        }
        self.labels = labels;
    }
}
