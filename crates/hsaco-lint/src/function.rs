//! Runs the checks on one function.

use hsaco_abi::metadata::KernelMetadata;
use hsaco_abi::{SectionOffset, Setup};
use hsaco_gpu::WaveSize;

use crate::counters::Counters;
use crate::exits::exits;
use crate::fault::Fault;
use crate::graph::graph;
use crate::hazards::{Hazards, has_rules};
use crate::modes::{Mode, modes};
use crate::op::{Op, OpId, Ops};
use crate::relocations::Relocations;
use crate::solver::{Entry, Graph, TooTangled};
use crate::steps::{Decoded, Steps};
use crate::unset::Unset;
use crate::{Finding, Settings, Site, launch, rules};

pub struct Function<'a> {
    pub name: String,
    pub start: SectionOffset,
    pub address: u64,
    pub code: &'a [u8],
    pub entry: Entry,
    pub wave_size: WaveSize,
    /// These two are a kernel's.
    pub setup: Option<Setup<'a>>,
    pub metadata: Option<&'a KernelMetadata>,
}

#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    /// Why it was not checked in full.
    pub unchecked: Option<String>,
    /// The addresses of the other functions that it runs.
    pub callees: Vec<u64>,
}

/// A function's instructions as the checks see them, by step.
pub struct Code<'a> {
    pub ops: &'a Ops,
    pub ids: &'a [OpId],
    modes: &'a [Mode],
}

impl<'a> Code<'a> {
    #[inline]
    pub fn op(&self, step: usize) -> &'a Op {
        &self.ops[self.ids[step]]
    }

    #[inline]
    pub fn mode(&self, step: usize) -> Mode {
        self.modes.get(step).copied().unwrap_or_default()
    }
}

impl Function<'_> {
    pub fn address_of(&self, offset: u64) -> u64 {
        self.address.wrapping_add(offset)
    }

    pub fn check(&self, ops: &mut Ops, relocations: &Relocations, settings: &Settings) -> Outcome {
        let decoded = ops.decode(self.code);
        if decoded.ids.is_empty() {
            return Outcome { unchecked: Some("it has no instructions".into()), ..Outcome::default() };
        }
        let steps = Steps { decoded: &decoded, ops };
        let graph = graph(self, steps, relocations);
        let exits = exits(self, steps, &graph);
        let (mut faults, mut unchecked) = (exits.faults, exits.lost);
        let modes = match self.check_paths(&decoded, &graph, ops, settings, &mut faults) {
            Ok(modes) => modes,
            Err(reason) => {
                unchecked = Some(reason);
                Vec::new()
            }
        };
        faults.sort_by_key(|fault| fault.site.0);
        let text = Text { function: self, steps: Steps { decoded: &decoded, ops }, modes: &modes };
        let findings = faults.into_iter().filter_map(|fault| text.finding(fault, settings)).collect();
        Outcome { findings, unchecked, callees: exits.callees.into_iter().map(|it| self.address_of(it)).collect() }
    }

    /// Returns the mode at each step, or why the checks could not be done.
    fn check_paths(
        &self,
        decoded: &Decoded,
        graph: &Graph,
        ops: &mut Ops,
        settings: &Settings,
        faults: &mut Vec<Fault>,
    ) -> Result<Vec<Mode>, String> {
        let modes = modes(graph, Steps { decoded, ops }, ops.generation())?;
        let mut ids = decoded.ids.clone();
        graph.unreached().for_each(|steps| ids[steps].fill(OpId::NONE));
        if let Err(step) = apply_high_vgprs(&mut ids, &modes, ops) {
            let address = self.address_of(decoded.offsets[step] as u64);
            return Err(format!("paths with different s_set_vgpr_msb give {address:#x} different registers"));
        }
        let code = Code { ops, ids: &ids, modes: &modes };
        if let Some(setup) = self.setup {
            faults.extend(launch::check_code(&code, setup, self.metadata));
        }
        let processor = ops.isa.processor();
        if !has_rules(processor.set) {
            return Err(format!("hsaco has no rules for the waits and hazards of {}", processor.name));
        }
        let (is_callee, shows_drained) = (self.entry == Entry::Callee, settings.shows(&rules::REPLAY_DRAINED));
        faults.extend(graph.solve(&mut Counters { code: &code, is_callee, shows_drained })?);
        if let Some(mut hazards) = Hazards::new(&code) {
            faults.extend(graph.solve(&mut hazards)?);
        }
        if let Some(setup) = self.setup {
            faults.extend(graph.solve(&mut Unset {
                code: &code,
                initial: setup.initial_registers(),
                after_sound: Default::default(),
            })?);
        }
        Ok(modes)
    }
}

/// Fails at a step whose registers depend on the path to it.
fn apply_high_vgprs(ids: &mut [OpId], modes: &[Mode], ops: &mut Ops) -> Result<(), usize> {
    for (step, (id, mode)) in ids.iter_mut().zip(modes).enumerate() {
        let (least, most) = (ops.with_high_vgprs(*id, mode.high_vgprs.0), ops.with_high_vgprs(*id, mode.high_vgprs.1));
        if least != most && ops.uses(&ops[least]) != ops.uses(&ops[most]) {
            return Err(step);
        }
        *id = least;
    }
    Ok(())
}

impl From<TooTangled> for String {
    fn from(_: TooTangled) -> Self {
        "its paths are too tangled to follow in reasonable time".into()
    }
}

/// Turns the steps and registers of faults into text.
struct Text<'a> {
    function: &'a Function<'a>,
    steps: Steps<'a>,
    modes: &'a [Mode],
}

impl Text<'_> {
    fn finding(&self, fault: Fault, settings: &Settings) -> Option<Finding> {
        let severity = settings.severity(fault.rule, fault.severity)?;
        let register = fault.register.map(|span| span.name(&self.steps.ops.isa));
        let message = fault.message.replace("{}", register.as_deref().unwrap_or_default());
        Some(Finding {
            severity,
            kernel: Some(self.function.name.clone()),
            register,
            note: fault.note.filter(|_| severity < fault.rule.severity),
            site: Some(self.site(fault.site)),
            cause: fault.cause.map(|cause| self.site(cause)),
            ..Finding::new(fault.rule, message, Some(fault.help))
        })
    }

    fn site(&self, (index, label): (usize, &'static str)) -> Site {
        let (mut step, mut text) = (self.steps.get(index), Vec::new());
        let high_vgprs = self.modes.get(index).map(|mode| mode.high_vgprs.0).unwrap_or_default();
        step.show_high_vgprs(high_vgprs);
        step.print(&self.steps.ops.isa, &mut text);
        let (offset, instruction) = (step.offset as u64, String::from_utf8_lossy(&text).trim().to_owned());
        Site { address: self.function.address_of(offset), offset, instruction, label, lines: Vec::new() }
    }
}
