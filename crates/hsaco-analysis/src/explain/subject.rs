//! From steps and blocks to what is said of them, with addresses and lines of source.

use foldhash::HashMap;
use hsaco_asm::SourceMap;
use hsaco_code::{BlockId, Exit, LineTable, Liveness, Pressure};
use hsaco_elf::Section;
use hsaco_isa::{Access, Isa, Location};

use super::model::*;
use super::shape::{Shape, Tally};
use super::{mix, most, waits};

/// One kernel, with the address and the source of each step.
pub(super) struct Subject<'a> {
    pub shape: Shape<'a>,
    base: u64,
    pub sources: Vec<Vec<Frame>>,
    /// For each step, an index into `sources`.
    pub source_indices: Vec<Option<usize>>,
    /// The same, but a step without a line has that of the next in its block, or else the last. Spills seldom have one.
    nearest_sources: Vec<Option<usize>>,
}

impl<'a> Subject<'a> {
    pub fn new(shape: Shape<'a>, section: &Section) -> Self {
        let (base, none) =
            (section.address.wrapping_add(shape.body.start.offset as u64), vec![None; shape.steps.len()]);
        Self { shape, base, sources: Vec::new(), source_indices: none.clone(), nearest_sources: none }
    }

    pub fn find_debug_lines(&mut self, section: &Section, lines: &LineTable) {
        let base = self.base;
        self.set_sources(|offset| lines.frames(section, base.wrapping_add(offset)).iter().map(owned).collect());
    }

    /// The calls of macros take the place of inlined ones.
    pub fn find_assembly_lines(&mut self, map: &SourceMap) {
        let name = self.shape.body.name;
        self.set_sources(|offset| {
            let locations = map.find(name, offset).map(|place| map.locations(place)).unwrap_or_default();
            locations.into_iter().map(|it| Frame { file: it.file, line: it.line.into(), function: None }).collect()
        });
    }

    /// `frames_at` takes an offset in the kernel.
    fn set_sources(&mut self, frames_at: impl Fn(u64) -> Vec<Frame>) {
        let mut numbers = HashMap::<Vec<Frame>, usize>::default();
        for (step, index) in self.shape.steps.iter().zip(&mut self.source_indices) {
            let (frames, next) = (frames_at(step.offset as u64), numbers.len());
            *index = (!frames.is_empty()).then(|| *numbers.entry(frames).or_insert(next));
        }
        self.sources = vec![Vec::new(); numbers.len()];
        for (frames, number) in numbers {
            self.sources[number] = frames;
        }
        self.nearest_sources.clone_from(&self.source_indices);
        for block in &self.shape.flow.blocks {
            let indices = &mut self.nearest_sources[block.steps.clone()];
            let mut nearest = indices.iter().rev().find_map(|&index| index);
            for index in indices.iter_mut().rev() {
                nearest = index.or(nearest);
                *index = nearest;
            }
        }
    }

    fn address(&self, step: usize) -> u64 {
        self.base.wrapping_add(self.shape.steps[step].offset as u64)
    }

    fn block_address(&self, block: BlockId) -> u64 {
        self.address(self.shape.flow.block(block).steps.start)
    }

    fn header_address(&self, index: usize) -> u64 {
        self.block_address(self.shape.loops.loops[index].header)
    }

    fn source(&self, step: usize) -> Vec<Frame> {
        self.nearest_sources[step].map(|index| self.sources[index].clone()).unwrap_or_default()
    }

    pub fn place(&self, step: usize) -> Place {
        let loop_header = self.shape.loop_of(step).map(|index| self.header_address(index));
        Place { address: self.address(step), loop_header, source: self.source(step) }
    }

    /// Without a line, unless the step itself has one.
    pub fn exact_place(&self, step: usize) -> Place {
        let place = self.place(step);
        if self.source_indices[step].is_some() { place } else { Place { source: Vec::new(), ..place } }
    }

    pub fn blocks(&self, liveness: &Liveness) -> Vec<Block> {
        let mut blocks = Vec::new();
        for block in &self.shape.flow.blocks {
            blocks.push(Block {
                address: self.address(block.steps.start),
                instructions: block.steps.len(),
                successors: block.successors.iter().map(|&next| self.block_address(next)).collect(),
                loop_header: self.shape.loop_of(block.steps.start).map(|index| self.header_address(index)),
                peak_vgprs: most(&liveness.pressure[block.steps.clone()]).vgprs.into(),
            });
        }
        blocks
    }

    pub fn loops(&self, tallies: Vec<Tally>, liveness: &Liveness) -> Vec<Loop> {
        let mut loops = Vec::new();
        for ((found, tally), peak) in self.shape.loops.loops.iter().zip(tallies).zip(self.loop_peaks(liveness)) {
            let mut accesses = Vec::new();
            for ((category, operation, bytes), count) in tally.accesses {
                accesses.push(Accesses { class: category.name(), operation, bytes, count });
            }
            loops.push(Loop {
                header: self.block_address(found.header),
                depth: found.depth,
                parent: found.parent.map(|parent| self.header_address(parent)),
                is_irreducible: found.is_irreducible,
                mix: tally.mix,
                accesses,
                spills: tally.spills,
                reloads: tally.reloads,
                peak_vgprs: peak.vgprs.into(),
                peak_agprs: peak.agprs.into(),
                peak_sgprs: peak.sgprs.into(),
                source: self.loop_source(found),
            });
        }
        loops
    }

    /// The test that repeats a loop has the line of its `for` or `while`.
    fn loop_source(&self, found: &hsaco_code::Loop) -> Vec<Frame> {
        let latches = found.latches.iter().rev().map(|&latch| self.shape.flow.block(latch).steps.end - 1);
        let mut candidates = latches.chain([self.shape.flow.block(found.header).steps.start]);
        candidates.find(|&step| self.nearest_sources[step].is_some()).map(|step| self.source(step)).unwrap_or_default()
    }

    fn loop_peaks(&self, liveness: &Liveness) -> Vec<Pressure> {
        let loops = &self.shape.loops.loops;
        let mut peaks = vec![Pressure::default(); loops.len()];
        for block in &self.shape.flow.blocks {
            if let Some(index) = self.shape.loop_of(block.steps.start) {
                peaks[index] = peaks[index].max(most(&liveness.pressure[block.steps.clone()]));
            }
        }
        for (index, inner) in loops.iter().enumerate().rev() {
            if let Some(parent) = inner.parent {
                peaks[parent] = peaks[parent].max(peaks[index]);
            }
        }
        peaks
    }

    pub fn spills(&self) -> Vec<Spill> {
        let mut spills = Vec::new();
        for (step, transfer) in self.shape.transfers.iter().enumerate() {
            spills.extend(transfer.map(|it| Spill {
                place: self.place(step),
                is_reload: it.is_reload,
                storage: it.storage,
            }));
        }
        spills
    }

    pub fn early_waits(&self) -> Vec<EarlyWait> {
        let mut found = Vec::new();
        for (wait, load) in waits::early_waits(&self.shape) {
            let class = self.shape.categories[load].map_or("", mix::Category::name);
            found.push(EarlyWait { place: self.place(wait), load_address: self.address(load), class });
        }
        found
    }

    pub fn caveats(&self) -> Vec<String> {
        let Shape { flow, categories, .. } = &self.shape;
        let unknown_jumps = flow.blocks.iter().filter(|it| matches!(it.exit, Some(Exit::Indirect | Exit::Outside(_))));
        let kinds: [(Vec<usize>, _); 3] = [
            (flow.calls.iter().map(|call| call.step).collect(), "calls, whose functions' registers are not counted"),
            (unknown_jumps.map(|block| block.steps.end - 1).collect(), "jumps that cannot be followed"),
            ((0..categories.len()).filter(|&it| categories[it].is_none()).collect(), "words that are no instruction"),
        ];
        let mut caveats = Vec::from_iter(categories.is_empty().then(|| "it has no instructions at all".to_owned()));
        for (steps, what) in kinds {
            caveats.extend(
                steps.first().map(|&first| format!("{what}: {}, from {:#x} on", steps.len(), self.address(first))),
            );
        }
        caveats
    }

    pub fn operation(&self, index: usize, liveness: &Liveness) -> Operation {
        let (Shape { isa, steps, categories, .. }, live) = (&self.shape, liveness.pressure[index]);
        let (mut text, mut reads, mut writes) = (Vec::with_capacity(48), Vec::new(), Vec::new());
        steps[index].print(isa, &mut text);
        for access in steps[index].instruction.iter().flat_map(|instruction| instruction.accesses()) {
            let (names, name) = (if access.is_write() { &mut writes } else { &mut reads }, name_of(&access, isa));
            if !names.contains(&name) {
                names.push(name);
            }
        }
        Operation {
            address: self.address(index),
            text: String::from_utf8(text).unwrap_or_default(),
            class: categories[index].map(mix::Category::name),
            branch_target: steps[index].target(self.base),
            reads,
            writes,
            live_vgprs: live.vgprs.into(),
            live_agprs: live.agprs.into(),
            live_sgprs: live.sgprs.into(),
            source_index: self.source_indices[index],
        }
    }

    pub fn live_ranges(&self, liveness: &Liveness) -> Vec<LiveRange> {
        let mut ranges = Vec::with_capacity(liveness.ranges.len());
        for hsaco_code::LiveRange { register, steps } in &liveness.ranges {
            let register = self.shape.isa.register_name(*register);
            ranges.push(LiveRange { register, first: self.address(steps.start), last: self.address(steps.end - 1) });
        }
        ranges
    }
}

fn owned(frame: &hsaco_code::Frame) -> Frame {
    let file = frame.file.path.to_string_lossy().into_owned();
    Frame { file, line: frame.line, function: frame.function.map(str::to_owned) }
}

fn name_of(access: &Access, isa: &Isa) -> String {
    match access.location {
        Location::Register(register) => isa.register_name(register),
        Location::Scc => "scc".into(),
        Location::MODE => "mode".into(),
        Location::Hardware(number) => format!("hwreg({number})"),
    }
}
