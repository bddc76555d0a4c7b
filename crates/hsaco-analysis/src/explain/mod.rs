//! Where a kernel's instructions and registers go.
//!
//! 1. `shape` decodes it, and finds its loops, classes and spills. `kernels` and `diff` stop there.
//! 2. Liveness and the lines of source are worked out for each instruction.
//! 3. Those are joined into an [`Explanation`], from which `dot` and `page` draw.

mod dot;
mod find;
mod mix;
mod model;
mod page;
mod peaks;
mod shape;
mod spills;
mod subject;
mod waits;

use foldhash::HashMap;
use hsaco_abi::metadata::{self, Signature};
use hsaco_asm::SourceMap;
use hsaco_code::{Entry, LineTable, Liveness, Pressure};

pub use self::dot::write_dot;
pub use self::find::{assemble, explain_each};
pub use self::mix::Mix;
pub use self::model::*;
pub use self::page::write_page;
pub(crate) use self::shape::Decoder;
use self::subject::Subject;
use crate::{CodeObject, Error};

impl CodeObject<'_> {
    /// The blocks, loops, spills and live registers of the kernel with this mangled name.
    ///
    /// ```no_run
    /// let bytes = std::fs::read("gemm.co")?;
    /// let explained = hsaco::analysis::CodeObject::parse(&bytes)?.explain("gemm")?;
    /// for found in explained.loops.iter().filter(|found| found.reloads > 0) {
    ///     println!("{:#x}: {} reloads, {} live VGPRs", found.header, found.reloads, found.peak_vgprs);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn explain(&self, name: &str) -> Result<Explanation, Error> {
        let index = self.kernels.iter().position(|kernel| kernel.name == name).ok_or_else(|| no_code(name))?;
        Explainer::new(self, None)?.explain(index)
    }
}

fn no_code(name: &str) -> Error {
    Error(format!("there is no code for a kernel named '{name}'"))
}

/// What the kernels of one code object share.
struct Explainer<'o, 'a> {
    object: &'o CodeObject<'a>,
    decoder: Decoder<'a>,
    signatures: HashMap<Vec<u8>, Signature>,
    /// Or why it cannot be read.
    lines: Result<LineTable, String>,
    map: Option<&'o SourceMap>,
}

impl<'o, 'a> Explainer<'o, 'a> {
    fn new(object: &'o CodeObject<'a>, map: Option<&'o SourceMap>) -> Result<Self, Error> {
        let signatures = metadata::signatures(&object.elf).map_err(Error::new)?;
        let lines = LineTable::with_inlining(&object.elf).map_err(|error| error.to_string());
        Ok(Self { object, decoder: Decoder::new(object)?, signatures, lines, map })
    }

    fn explain(&self, index: usize) -> Result<Explanation, Error> {
        let (kernel, site) = (&self.object.kernels[index], &self.object.sites[index]);
        let shape = self.decoder.shape(self.object, index)?.ok_or_else(|| no_code(&kernel.name))?;
        let liveness = Liveness::of(&shape.isa, &shape.steps, &shape.flow, Entry::of(site.setup));
        let section = self.object.elf.section(shape.body.start.section).map_err(Error::new)?;
        let mut subject = Subject::new(shape, &section);
        match (&self.lines, self.map) {
            (Ok(lines), _) if !lines.is_empty() => subject.find_debug_lines(&section, lines),
            (_, Some(map)) => subject.find_assembly_lines(map),
            _ => {}
        }
        let (whole, by_loop) = subject.shape.tallies();
        let peak = most(&liveness.pressure);
        let steps = site.registers.map(|registers| registers.capacity.vgpr_steps()).unwrap_or_default();
        let mut caveats = subject.caveats();
        caveats.extend(self.lines.as_ref().err().map(|cause| format!("the debug information cannot be read: {cause}")));
        Ok(Explanation {
            kernel: kernel.clone(),
            target: self.object.target().cloned(),
            arguments: self.signatures.get(kernel.name.as_bytes()).map(arguments).unwrap_or_default(),
            mix: whole.mix,
            blocks: subject.blocks(&liveness),
            loops: subject.loops(by_loop, &liveness),
            peak_vgprs: peak.vgprs.into(),
            peak_agprs: peak.agprs.into(),
            peak_sgprs: peak.sgprs.into(),
            peaks: peaks::peaks(&subject, &liveness),
            occupancy_steps: steps.into_iter().map(|(waves, vgprs)| OccupancyStep { waves, vgprs }).collect(),
            spills: subject.spills(),
            early_waits: subject.early_waits(),
            caveats,
            instructions: (0..liveness.pressure.len()).map(|step| subject.operation(step, &liveness)).collect(),
            live_ranges: subject.live_ranges(&liveness),
            sources: subject.sources,
        })
    }
}

fn most(pressures: &[Pressure]) -> Pressure {
    pressures.iter().copied().fold(Pressure::default(), Pressure::max)
}

pub(crate) fn arguments(signature: &Signature) -> Vec<Argument> {
    let mut arguments = Vec::new();
    for (stated, offset) in signature.arguments.iter().zip(signature.offsets()) {
        let metadata::Argument { size, kind, name, type_name, .. } = stated.clone();
        arguments.push(Argument { offset, size, kind, name, type_name, is_hidden: stated.is_hidden() });
    }
    arguments
}
