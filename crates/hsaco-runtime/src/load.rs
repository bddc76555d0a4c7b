//! Whether a release's runtime loads a bundle on a GPU, and why not.

use std::fmt;

use hsaco_abi::amdgpu::{AmdHeader, ELFOSABI_AMDGPU_HSA};
use hsaco_container::{Bundle, Format, Found, Row, plain};
use hsaco_elf::Elf;
use hsaco_gpu::{Processor, TargetId, target};
use hsaco_io::{Kind, invalid};
use object::elf::ET_REL;

use crate::release::*;
use crate::{Fit, SPIRV};

/// The runtime reads no more than this of a plain bundle's table.
const LONGEST_TABLE: usize = 4096;
const TRIPLE: &str = "amdgcn-amd-amdhsa-";
/// The kinds of entry that are matched, and the environments that may follow the triple.
const PLAIN_IDS: (&[&str], &[&str]) = (&["hip", "hipv4", "hcc"], &["-"]);
const COMPRESSED_IDS: (&[&str], &[&str]) = (&["hip", "hipv4", "openmp"], &["-", "unknown-"]);

/// Who takes code out of a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loader {
    Hip,
    /// It has no rules for IDs, and compiles bitcode.
    OpenMp,
    /// A linker, or a program with code of its own. Only the targets can be judged.
    Other,
}

/// What the first bytes of an entry show.
#[derive(Clone, Debug)]
enum Code {
    Object {
        target: Option<TargetId>,
        version: Option<u32>,
        is_linked: bool,
        is_for_hsa: bool,
    },
    Bitcode,
    /// SPIR-V, a container, or an entry that was not read.
    Opaque,
}

#[derive(Clone, Debug)]
struct Candidate {
    id: String,
    target: TargetId,
    code: Code,
}

/// The code from which one piece is chosen.
#[derive(Clone, Debug)]
pub struct Choices {
    pub loader: Loader,
    format: Format,
    candidates: Vec<Candidate>,
    is_table_too_long: bool,
    /// The first ID that has none, the host's included.
    id_without_environment: Option<String>,
}

/// Why nothing is loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    NoCode,
    TableTooLong,
    TooNew(Feature),
    CompressedVersion1,
    UnmatchedId(String),
    IdWithoutEnvironment(String),
    Bitcode,
    Unlinked,
    NotForHsa,
    /// The target that the code itself names.
    Mislabelled(TargetId),
    SpirVInKpack,
    /// The target of the code that an earlier GPU of the machine got.
    KpackForOtherGpu(TargetId),
}

impl Choices {
    /// Reads a bundle's table, and the start of each entry that could count for one of `gpus`. `None` for a bundle
    /// that is for other makers' GPUs.
    pub fn read(bundle: &Bundle, gpus: &[TargetId]) -> Found<Option<Self>> {
        let (format, table) = (bundle.format(), bundle.table()?);
        let mut choices = Self {
            loader: loader_of(bundle, &table),
            format,
            candidates: Vec::new(),
            is_table_too_long: format == Format::Plain
                && plain::table_size(table.iter().map(|row| &*row.id)) > LONGEST_TABLE,
            id_without_environment: table.iter().find(|row| lacks_environment(&row.id)).map(|row| row.id.clone()),
        };
        let mut rows: Vec<Row> = table.into_iter().filter(|row| row.size > 0 && !row.id.starts_with("host-")).collect();
        if rows.is_empty() {
            return Ok(Some(choices));
        }
        if !matches!(format, Format::Compressed(_) | Format::Kpack) {
            for row in &rows {
                row.data_in(&bundle.data).map_err(|cut| bundle.damage(cut))?;
            }
        }
        // Where the table does not name a target, the code does.
        if rows.iter().any(|row| row.target.is_none()) {
            return Ok(choices.add_entries(bundle)?.then_some(choices));
        }
        rows.retain(Row::is_for_amdgpu);
        choices.add_rows(bundle, &rows, gpus)?;
        Ok((!rows.is_empty()).then_some(choices))
    }

    /// Tells whether any is for an AMD GPU.
    fn add_entries(&mut self, bundle: &Bundle) -> Found<bool> {
        let mut has_any = false;
        for entry in bundle.entries() {
            let entry = entry?;
            if self.format == Format::Bare || entry.row.is_for_amdgpu() {
                has_any = true;
                let start = entry.data.window(0, Kind::START_SIZE).load().map_err(|error| entry.damage(error))?;
                self.add(&entry.row, Code::of(&start).unwrap_or(Code::Opaque));
            }
        }
        Ok(has_any)
    }

    fn add_rows(&mut self, bundle: &Bundle, rows: &[Row], gpus: &[TargetId]) -> Found<()> {
        // An entry of a compressed bundle costs all that is before it.
        let mut asked = gpus.to_vec();
        for gpu in gpus.iter().filter(|gpu| crate::pick(rows, gpu).is_none()) {
            asked.extend(siblings(gpu));
        }
        let wanted: Vec<&Row> = rows.iter().filter(|row| fits_any(row, &asked)).collect();
        let mut starts = bundle.starts(&wanted)?.into_iter();
        for row in rows {
            let start = if fits_any(row, &asked) { starts.next() } else { None };
            let Some(code) = start.map_or(Some(Code::Opaque), |start| Code::of(&start)) else {
                return Err(bundle.damage(invalid!("entry '{}' is no code object, bitcode or SPIR-V", row.id)));
            };
            self.add(row, code);
        }
        Ok(())
    }

    fn add(&mut self, row: &Row, code: Code) {
        self.candidates.extend(row.target.clone().map(|target| Candidate { id: row.id.clone(), target, code }));
    }

    /// Code of which only the targets count.
    pub fn of_targets<'a>(targets: impl IntoIterator<Item = &'a TargetId>) -> Self {
        let mut candidates = Vec::new();
        for target in targets {
            candidates.push(Candidate { id: String::new(), target: target.clone(), code: Code::Opaque });
        }
        let (loader, format) = (Loader::Other, Format::Bare);
        Self { loader, format, candidates, is_table_too_long: false, id_without_environment: None }
    }

    /// Takes in the code of another if the two are one choice: a program picks among the bare code objects that it
    /// carries, and among its offload binaries, of which it has one for each GPU.
    pub fn absorb(&mut self, other: &mut Self) -> bool {
        let is_one = self.format == other.format && matches!(self.format, Format::Bare | Format::OffloadBinary);
        if is_one {
            self.candidates.append(&mut other.candidates);
        }
        is_one
    }

    pub fn format(&self) -> Format {
        self.format
    }

    pub fn targets(&self) -> impl Iterator<Item = &TargetId> {
        self.candidates.iter().map(|candidate| &candidate.target)
    }

    /// The target of the code that is loaded on `gpu`. The runtime picks by the ID alone, and tries no second entry.
    pub fn load(&self, gpu: &TargetId, release: Release) -> Result<&TargetId, Refusal> {
        if self.is_table_too_long {
            return Err(Refusal::TableTooLong);
        }
        let mut fitting: Vec<_> =
            self.candidates.iter().filter_map(|it| Some((Fit::of(&it.target, gpu)?, it))).collect();
        fitting.sort_by_key(|&(fit, _)| fit);
        let mut first_refusal = None;
        for (fit, candidate) in fitting {
            if self.loader == Loader::Other {
                return Ok(&candidate.target);
            }
            match self.check_id(candidate, fit, release) {
                Ok(()) => {
                    self.check_packing(release)?;
                    return self.check_code(&candidate.code, gpu, release).map(|()| &candidate.target);
                }
                Err(refusal) => _ = first_refusal.get_or_insert(refusal),
            }
        }
        Err(first_refusal.unwrap_or(Refusal::NoCode))
    }

    fn check_id(&self, candidate: &Candidate, fit: Fit, release: Release) -> Result<(), Refusal> {
        let is_matched = match self.format {
            _ if fit == Fit::SpirV || self.loader == Loader::OpenMp => true,
            Format::Plain | Format::Compressed(_) if states_a_foreign_feature(&candidate.target) => false,
            Format::Plain => has_form(&candidate.id, PLAIN_IDS, release < STRICT_PLAIN_IDS),
            // `check_packing` has the word on IDs without an environment.
            Format::Compressed(_) => has_form(&candidate.id, COMPRESSED_IDS, true),
            _ => true,
        };
        match (fit, self.format) {
            _ if !is_matched => Err(Refusal::UnmatchedId(candidate.id.clone())),
            (Fit::Processor, _) => Ok(()),
            (Fit::Generic, Format::Compressed(_)) => require(COMPRESSED_GENERIC_CODE, release),
            (Fit::Generic, _) => require(GENERIC_CODE, release),
            (Fit::SpirV, Format::Kpack) => Err(Refusal::SpirVInKpack),
            (Fit::SpirV, _) => require(SPIRV_CODE, release),
        }
    }

    fn check_packing(&self, release: Release) -> Result<(), Refusal> {
        match self.format {
            Format::Compressed(compression) => {
                match compression.version {
                    1 => Err(Refusal::CompressedVersion1),
                    2 => require(COMPRESSED_BUNDLES, release),
                    _ => require(COMPRESSED_VERSION_3, release),
                }?;
                let id = self.id_without_environment.clone().filter(|_| release >= STRICT_COMPRESSED_IDS);
                id.map_or(Ok(()), |id| Err(Refusal::IdWithoutEnvironment(id)))
            }
            Format::Kpack => require(KPACK, release),
            _ => Ok(()),
        }
    }

    fn check_code(&self, code: &Code, gpu: &TargetId, release: Release) -> Result<(), Refusal> {
        match code {
            Code::Bitcode if self.loader == Loader::Hip => Err(Refusal::Bitcode),
            Code::Bitcode | Code::Opaque => Ok(()),
            Code::Object { is_linked: false, .. } => Err(Refusal::Unlinked),
            Code::Object { is_for_hsa: false, .. } => Err(Refusal::NotForHsa),
            Code::Object { target: Some(own), .. } if !own.runs_on(gpu) => Err(Refusal::Mislabelled(own.clone())),
            Code::Object { target: Some(own), .. } if target::is_generic(own) => require(GENERIC_CODE, release),
            Code::Object { version, .. } => {
                version.and_then(code_object_version).map_or(Ok(()), |feature| require(feature, release))
            }
        }
    }
}

impl Code {
    /// `None` if it is nothing that an entry can be.
    fn of(start: &[u8]) -> Option<Self> {
        match Kind::of(start) {
            Kind::CodeObject => {
                let header = Elf::parse(start).ok()?.header;
                Some(Self::Object {
                    target: hsaco_abi::target_in_header(&header),
                    version: header.code_object_version(),
                    is_linked: header.kind != ET_REL,
                    is_for_hsa: header.os_abi() == ELFOSABI_AMDGPU_HSA,
                })
            }
            Kind::Bitcode => Some(Self::Bitcode),
            Kind::Unknown | Kind::HostElf | Kind::Compressed(_) => None,
            _ => Some(Self::Opaque),
        }
    }
}

fn loader_of(bundle: &Bundle, table: &[Row]) -> Loader {
    match bundle.format() {
        Format::Bare if bundle.host.is_some() => Loader::Other,
        _ if table.iter().filter_map(|row| row.image.as_ref()).any(|it| it.producer_name() == "openmp") => {
            Loader::OpenMp
        }
        _ => Loader::Hip,
    }
}

fn fits_any(row: &Row, gpus: &[TargetId]) -> bool {
    row.target.as_ref().is_some_and(|target| gpus.iter().any(|gpu| Fit::of(target, gpu).is_some()))
}

fn require(feature: Feature, release: Release) -> Result<(), Refusal> {
    if release < feature.since { Err(Refusal::TooNew(feature)) } else { Ok(()) }
}

/// Whether a plain bundle's entry with this ID is one that today's runtimes look at.
pub(crate) fn is_matched_when_plain(row: &Row) -> bool {
    let Some(target) = &row.target else { return false };
    has_form(&row.id, PLAIN_IDS, false) && !states_a_foreign_feature(target) || target.processor_name() == SPIRV
}

/// No GPU has a setting for a feature that its processor lacks, so `gfx1100:xnack-` matches none.
fn states_a_foreign_feature(target: &TargetId) -> bool {
    target::processor(target).is_some_and(|processor| {
        target.xnack().is_some() && !processor.has_xnack || target.sramecc().is_some() && !processor.has_sramecc
    })
}

fn has_form(id: &str, (kinds, environments): (&[&str], &[&str]), may_lack_environment: bool) -> bool {
    let Some((kind, rest)) = id.split_once('-') else { return false };
    let Some((environment, _)) = rest.strip_prefix(TRIPLE).and_then(|rest| rest.split_once("gfx")) else {
        return false;
    };
    kinds.contains(&kind) && (environments.contains(&environment) || environment.is_empty() && may_lack_environment)
}

/// Whether the system is followed by the target or by nothing, as in `host-x86_64-unknown-linux`.
fn lacks_environment(id: &str) -> bool {
    id.splitn(5, '-').nth(4).is_none_or(|rest| rest.starts_with("gfx"))
}

/// The other processors whose code uses no instruction that `gpu` lacks, the most alike first. The runtime loads that
/// code when `HSA_OVERRIDE_GFX_VERSION` names one of them.
pub fn siblings(gpu: &TargetId) -> Vec<TargetId> {
    let Some(own) = target::processor(gpu) else { return Vec::new() };
    let Some(family) = own.family.and_then(Processor::named) else { return Vec::new() };
    let relatives = Processor::all().iter().filter(|other| other.family == own.family && other.name != own.name);
    let mut siblings: Vec<_> = relatives.filter(|other| other.set == own.set || other.set == family.set).collect();
    siblings.sort_by_key(|other| (other.hardware != own.hardware, other.set != own.set));
    siblings.iter().map(|other| target::new(other.name, gpu.sramecc(), gpu.xnack())).collect()
}

/// What the bundle has, to follow "it has".
impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoCode => write!(f, "no code for the GPU"),
            Self::TableTooLong => write!(f, "a table of over {LONGEST_TABLE} bytes, which the runtime cannot read"),
            Self::TooNew(feature) => write!(f, "{feature}"),
            Self::CompressedVersion1 => write!(f, "compression of version 1, which no runtime loads"),
            Self::UnmatchedId(id) => write!(f, "its code under the ID '{id}', which HIP does not match"),
            Self::IdWithoutEnvironment(id) => write!(
                f,
                "the ID '{id}', with no environment, which ROCm {STRICT_COMPRESSED_IDS} and later refuse when compressed"
            ),
            Self::Bitcode => write!(f, "bitcode, which must be compiled and linked first"),
            Self::Unlinked => write!(f, "an object that must be linked first"),
            Self::NotForHsa => write!(f, "an object for a graphics driver, and not for HIP"),
            Self::Mislabelled(own) => write!(f, "an entry for it whose code is for {own}"),
            Self::SpirVInKpack => write!(f, "SPIR-V, which is never taken from a kpack archive"),
            Self::KpackForOtherGpu(first) => {
                write!(f, "its code in kpack archives, from which every GPU gets the first one's code, for {first}")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sibling_has_no_instruction_that_the_gpu_lacks() {
        let names = |gpu: &str| siblings(&gpu.parse().unwrap()).iter().map(TargetId::to_string).collect::<Vec<_>>();
        assert_eq!(names("gfx1031")[0], "gfx1030");
        assert_eq!(names("gfx1103")[0], "gfx1102");
        assert!(names("gfx1151").contains(&"gfx1100".into()) && !names("gfx1100").contains(&"gfx1151".into()));
        assert!(names("gfx90c").contains(&"gfx900".into()) && !names("gfx90c").contains(&"gfx906".into()));
        assert!(names("gfx90a").is_empty() && names("gfx950").is_empty());
    }
}
