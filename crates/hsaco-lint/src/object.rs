//! Finds the functions of a code object, and checks each.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use hsaco_abi::metadata::{self, KernelMetadata};
use hsaco_abi::{Functions, Kernel, SectionOffset};
use hsaco_elf::{Elf, Result, Section, error};
use hsaco_gpu::WaveSize;
use hsaco_io::threads;
use hsaco_isa::Isa;
use object::elf::ET_REL;
use rayon::prelude::*;

use crate::function::{Function, Outcome};
use crate::hazards::Table;
use crate::op::Ops;
use crate::relocations::Relocations;
use crate::solver::Entry;
use crate::{Finding, Report, Rule, Settings, Severity, launch, rules, unchecked};

/// Less code than this is checked sooner than threads start.
const BYTES_FOR_THREADS: usize = 1 << 17;
/// A function is long if a thread's share of the code has room for no more than so many like it.
const LONG_PER_SHARE: usize = 64;
/// All functions together may be this many times as large as their file.
const MOST_OVERLAP: usize = 8;

/// Checks one code object, linked or not. The report names no file.
pub fn lint(code_object: &[u8], settings: &Settings) -> Result<Report> {
    lint_only(code_object, settings, &|_| true)
}

/// The same for the functions whose mangled names are `wanted`, and for those that they call.
pub fn lint_only(code_object: &[u8], settings: &Settings, wanted: &dyn Fn(&str) -> bool) -> Result<Report> {
    let elf = Elf::parse(code_object)?;
    if !elf.is_amdgpu() {
        return Err(error!("this ELF file is not for an AMD GPU"));
    }
    let at_once = wants_threads(code_object.len(), settings);
    let (notes, functions) = threads::both(at_once, || metadata::notes(&elf), || Functions::read(elf));
    let (functions, mut report) = (functions?, Report::default());
    let (notes, unreadable) = match notes {
        Ok(notes) => (notes, None),
        Err(error) => (Vec::new(), Some(error)),
    };
    let of_notes = launch::check_notes(&elf, &notes, unreadable.as_ref());
    let kernels = Kernel::join(&functions, notes.into_iter().flat_map(|note| note.kernels).collect());
    let mut object = Object::new(elf, code_object.len(), &functions, &kernels, &mut report)?;
    report.unchecked.retain(|unchecked| unchecked.kernel.as_deref().is_none_or(wanted));
    let first: Vec<_> = object.waiting.values().flatten().filter(|it| wanted(&it.name)).map(|it| it.start).collect();
    let (checked, of_launches) = threads::both(
        at_once,
        || object.check(first, settings, &mut report),
        || launch::check_object(&elf, &functions, &kernels, &metadata::signatures(&elf).unwrap_or_default()),
    );
    let leading = of_notes.into_iter().chain(of_launches?).filter(|it| it.kernel.as_deref().is_none_or(wanted));
    checked?;
    report.findings.splice(..0, leading.filter_map(|finding| finding.shown_by(settings)));
    fold_repeats(&mut report.findings, &rules::EARLY_OVERWRITE);
    let target = hsaco_abi::target_of(&elf).map(|target| target.to_string());
    report.findings.iter_mut().for_each(|finding| finding.target.clone_from(&target));
    report.unchecked.iter_mut().for_each(|unchecked| unchecked.target.clone_from(&target));
    Ok(report)
}

/// Keeps only the first warning of a rule that a compiler breaks wherever it can, and counts the others in it.
fn fold_repeats(findings: &mut Vec<Finding>, rule: &Rule) {
    let mut count = 0;
    findings.retain(|finding| {
        let is_repeat = finding.rule == rule && finding.severity == Severity::Warning;
        count += usize::from(is_repeat);
        !is_repeat || count == 1
    });
    if let Some(first) = findings.iter_mut().find(|finding| finding.rule == rule && count > 1) {
        first.message += &format!(", and this code object has {} more such places", count - 1);
        first.note = Some("LLVM 22 leaves these out of its padding; deny the rule to see each");
    }
}

struct Object<'a> {
    elf: Elf<'a>,
    functions: &'a Functions<'a>,
    code_sections: Vec<Section>,
    /// The functions that are yet to be checked.
    waiting: BTreeMap<SectionOffset, Vec<Function<'a>>>,
    /// How much more code may be checked, which only functions that overlap can use up.
    bytes_left: usize,
    /// Where every function starts, and how long it is.
    extents: BTreeMap<SectionOffset, usize>,
}

impl<'a> Object<'a> {
    fn new(
        elf: Elf<'a>,
        file_size: usize,
        functions: &'a Functions<'a>,
        kernels: &'a [Kernel<'a>],
        report: &mut Report,
    ) -> Result<Self> {
        let code_sections = elf.sections()?.filter(|section| section.is_code() && section.size != 0).collect();
        let mut object = Self {
            elf,
            functions,
            code_sections,
            waiting: BTreeMap::new(),
            bytes_left: file_size.saturating_mul(MOST_OVERLAP),
            extents: BTreeMap::new(),
        };
        for kernel in kernels {
            let name = kernel.symbol.map_or(kernel.name(), |symbol| symbol.name);
            match kernel.symbol.map_or(Ok(None), |symbol| functions.body(&symbol)) {
                Ok(Some(body)) => object.add(body, Entry::Kernel, Some(kernel))?,
                missing => {
                    let reason = missing.err().map_or("its code is not in this file".into(), |error| error.to_string());
                    report.unchecked.push(unchecked(None, Some(String::from_utf8_lossy(name).into()), reason));
                }
            }
        }
        for callee in functions.callees()? {
            object.add(callee, Entry::Callee, None)?;
        }
        if object.waiting.is_empty() && kernels.is_empty() {
            for section in object.code_sections.clone() {
                let start = SectionOffset { section: section.index, offset: 0 };
                let (name, code) = (elf.section_name(&section)?, elf.section_data(&section)?);
                object.add(hsaco_abi::Function { name, start, code }, Entry::Routine, None)?;
            }
        }
        Ok(object)
    }

    /// Of several names for one place, the first counts, and each that has a descriptor of its own.
    fn add(&mut self, body: hsaco_abi::Function<'a>, entry: Entry, kernel: Option<&'a Kernel<'a>>) -> Result<()> {
        let hsaco_abi::Function { name, start, code } = body;
        let setup = kernel.and_then(Kernel::setup);
        let metadata: Option<&KernelMetadata> = kernel.and_then(|kernel| kernel.metadata.as_ref());
        let function = Function {
            name: String::from_utf8_lossy(name).into(),
            start,
            address: self.elf.section(start.section)?.address.wrapping_add(start.offset as u64),
            code,
            entry,
            wave_size: setup.map_or(self.functions.wave_size_at(start), |setup| setup.wave_size()),
            setup,
            metadata,
        };
        self.extents.entry(start).or_insert(code.len());
        let here = self.waiting.entry(start).or_default();
        if here.is_empty() || entry == Entry::Kernel {
            here.push(function);
        }
        Ok(())
    }

    /// Checks the functions at some places, then those that they call, and so on.
    fn check(&mut self, mut starts: Vec<SectionOffset>, settings: &Settings, report: &mut Report) -> Result<()> {
        let (isa, relocations) = (hsaco_abi::isa_of(&self.elf), Relocations::read(&self.elf)?);
        while !starts.is_empty() {
            let batch = self.take(std::mem::take(&mut starts), report);
            let outcomes = match &isa {
                Ok(isa) => check_all(&batch, *isa, &relocations, settings),
                Err(error) => {
                    batch.iter().map(|_| Outcome { unchecked: Some(error.to_string()), ..Outcome::default() }).collect()
                }
            };
            for (function, outcome) in batch.into_iter().zip(outcomes) {
                for &address in &outcome.callees {
                    match self.place_of(address, function.start) {
                        Some(start) => starts.push(start),
                        None => report.findings.extend(lost_call(&function, address).shown_by(settings)),
                    }
                }
                report.findings.extend(outcome.findings);
                match outcome.unchecked {
                    Some(reason) => report.unchecked.push(unchecked(None, Some(function.name), reason)),
                    None => report.checked += 1,
                }
            }
            starts.sort_unstable();
            starts.dedup();
            // From the last, so that each ends where the next starts.
            for &start in starts.iter().rev() {
                self.add_unnamed(start)?;
            }
        }
        Ok(())
    }

    fn take(&mut self, starts: Vec<SectionOffset>, report: &mut Report) -> Vec<Function<'a>> {
        let mut batch = Vec::new();
        for function in starts.iter().filter_map(|start| self.waiting.remove(start)).flatten() {
            if let Some(left) = self.bytes_left.checked_sub(function.code.len()) {
                self.bytes_left = left;
                batch.push(function);
            } else {
                report.unchecked.push(unchecked(None, Some(function.name), "too many functions overlap it".into()));
            }
        }
        batch
    }

    fn place_of(&self, address: u64, caller: SectionOffset) -> Option<SectionOffset> {
        let is_linked = self.elf.header.kind != ET_REL;
        let mut sections = self.code_sections.iter().filter(|section| is_linked || section.index == caller.section);
        let section = sections.find(|section| address.wrapping_sub(section.address) < section.size)?;
        Some(SectionOffset { section: section.index, offset: address.wrapping_sub(section.address) as usize })
    }

    /// Adds a function that is called and has no symbol, unless it lies in a known one.
    fn add_unnamed(&mut self, start: SectionOffset) -> Result<()> {
        let before = self.extents.range(..=start).next_back().filter(|(other, _)| other.section == start.section);
        if before.is_some_and(|(other, &size)| *other == start || start.offset < other.offset + size) {
            return Ok(());
        }
        let section = self.elf.section(start.section)?;
        let data = self.elf.section_data(&section)?;
        let next = self.extents.range(start..).next().filter(|(other, _)| other.section == start.section);
        let code = data.get(start.offset..next.map_or(data.len(), |(other, _)| other.offset)).unwrap_or_default();
        self.add(hsaco_abi::Function { name: b"", start, code }, Entry::Routine, None)?;
        for function in self.waiting.get_mut(&start).into_iter().flatten() {
            function.name = format!("function at {:#x}", function.address);
        }
        Ok(())
    }
}

fn lost_call(function: &Function, address: u64) -> Finding {
    let message = format!("the function goes on at {address:#x}, where there is no code");
    let finding = Finding::new(&rules::BRANCH_TARGET, message, Some("call a function by its label".into()));
    Finding { kernel: Some(function.name.clone()), ..finding }
}

fn check_all(batch: &[Function], isa: Isa, relocations: &Relocations, settings: &Settings) -> Vec<Outcome> {
    let code_size = batch.iter().map(|function| function.code.len()).sum();
    let new_checker = || Checker { isa, relocations, settings, code_size, by_wave_size: [None, None] };
    if batch.len() < 2 || !wants_threads(code_size, settings) {
        let mut checker = new_checker();
        return batch.iter().map(|function| checker.check(function)).collect();
    }
    // One for each thread, so that it learns each instruction once.
    let checkers: Vec<_> = (0..rayon::current_num_threads()).map(|_| Mutex::new(new_checker())).collect();
    let check = |index: usize| {
        let checker = &checkers[rayon::current_thread_index().unwrap_or(0)];
        (index, checker.lock().unwrap_or_else(PoisonError::into_inner).check(&batch[index]))
    };
    // Long ones go first, or one could end up running alone. The others stay beside their likes.
    let (mut order, long) = (Vec::from_iter(0..batch.len()), code_size.div_ceil(LONG_PER_SHARE * checkers.len()));
    order.sort_by_key(|&index| Reverse(batch[index].code.len() / long));
    let outcomes: BTreeMap<usize, Outcome> = order.into_par_iter().with_max_len(1).map(check).collect();
    outcomes.into_values().collect()
}

fn wants_threads(bytes: usize, settings: &Settings) -> bool {
    settings.uses_threads && bytes >= BYTES_FOR_THREADS && threads::count() > 1
}

/// What one thread keeps from function to function.
struct Checker<'a> {
    isa: Isa,
    relocations: &'a Relocations,
    settings: &'a Settings,
    code_size: usize,
    by_wave_size: [Option<Ops>; 2],
}

impl Checker<'_> {
    fn check(&mut self, function: &Function) -> Outcome {
        hsaco_io::cancel::point();
        let mut isa = self.isa.with_wave_size(function.wave_size);
        // However the code was written, the hardware reads halves of registers.
        let _known = isa.set_feature("real-true16", isa.processor().version.major >= 11);
        let ops = &mut self.by_wave_size[usize::from(function.wave_size == WaveSize::Wave32)];
        let ops = ops.get_or_insert_with(|| Ops::new(isa, Table::new(&isa, self.settings), self.code_size));
        function.check(ops, self.relocations, self.settings)
    }
}
