//! Carries a state over a function's blocks until it covers every path.
//!
//! A block's state on entry only grows, by [`Analysis::join`]. Each time that it does, the block is run again, so its
//! last run has seen all paths, and the faults of that run are the ones that count.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use hsaco_code::{BlockId, ControlFlow};

use crate::fault::Fault;

/// The work allowed for each step, where running one takes 1.
const WORK_PER_STEP: usize = 200;
/// Short functions may take this much more, which is a few milliseconds.
const SPARE_WORK: usize = 100_000;
const UNREACHED: u32 = u32::MAX;

pub trait Analysis {
    type State: Clone;

    /// The state at one of the [`Graph::entries`].
    fn enter(&self, entry: Entry) -> Self::State;

    fn run(&mut self, steps: Range<usize>, state: &mut Self::State, faults: &mut Vec<Fault>);

    /// Adds the paths of `from`, and says whether that changed anything.
    fn join(&self, into: &mut Self::State, from: &Self::State) -> bool;

    /// How many entries a state has, if it is a list.
    fn size(_state: &Self::State) -> usize {
        0
    }

    /// The state on one way out of the conditional branch at `step`.
    fn after_branch<'s>(&self, _step: usize, _is_taken: bool, state: Cow<'s, Self::State>) -> Cow<'s, Self::State> {
        state
    }
}

/// How execution comes into a function, which decides what may be assumed there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Kernel,
    /// By the calling convention.
    Callee,
    /// A routine inside the function, or code with no symbol. Nothing is held against it.
    Routine,
}

pub struct Graph {
    pub flow: ControlFlow,
    pub entries: Vec<(BlockId, Entry)>,
    /// The blocks that can be reached, in reverse postorder.
    pub order: Vec<BlockId>,
    /// Each block's place in that.
    ranks: Vec<u32>,
    /// The first place that an edge goes back to.
    first_loop: u32,
}

/// The states did not settle within the work that is allowed.
pub struct TooTangled;

impl Graph {
    pub fn new(flow: ControlFlow, entries: Vec<(BlockId, Entry)>) -> Self {
        let order = reverse_postorder(&flow, entries.iter().map(|&(block, _)| block));
        let mut ranks = vec![UNREACHED; flow.blocks.len()];
        for (rank, block) in order.iter().enumerate() {
            ranks[block.0 as usize] = rank as u32;
        }
        let mut first_loop = UNREACHED;
        for (block, rank) in order.iter().zip(0..) {
            let targets = flow.block(*block).successors.iter().map(|next| ranks[next.0 as usize]);
            first_loop = targets.filter(|&target| target <= rank).fold(first_loop, u32::min);
        }
        Self { flow, entries, order, ranks, first_loop }
    }

    pub fn reaches(&self, block: BlockId) -> bool {
        self.ranks[block.0 as usize] != UNREACHED
    }

    /// The steps of each block that cannot be reached.
    pub fn unreached(&self) -> impl Iterator<Item = Range<usize>> {
        let blocks = self.flow.blocks.iter().zip(&self.ranks).filter(|&(_, &rank)| rank == UNREACHED);
        blocks.map(|(block, _)| block.steps.clone())
    }

    pub fn solve<A: Analysis>(&self, analysis: &mut A) -> Result<Vec<Fault>, TooTangled> {
        let mut states: Vec<Option<A::State>> = vec![None; self.order.len()];
        let (mut faults, mut found) = (BTreeMap::new(), Vec::new());
        let mut queue = Queue::new(self.order.len());
        for &(block, entry) in &self.entries {
            let rank = self.ranks[block.0 as usize];
            merge(analysis, &mut states[rank as usize], Cow::Owned(analysis.enter(entry)));
            queue.push(rank, 0);
        }
        let mut budget = SPARE_WORK + WORK_PER_STEP * self.flow.blocks.last().map_or(0, |block| block.steps.end);
        while let Some((round, rank)) = queue.pop() {
            let block = self.flow.block(self.order[rank as usize]);
            // Only a loop can bring a block more paths, and need its state again.
            let kept = &mut states[rank as usize];
            let Some(mut state) = (if rank < self.first_loop { kept.take() } else { kept.clone() }) else { continue };

            analysis.run(block.steps.clone(), &mut state, &mut found);
            if found.is_empty() {
                faults.remove(&rank);
            } else {
                faults.insert(rank, std::mem::take(&mut found));
            }
            budget = budget.checked_sub(block.steps.len()).ok_or(TooTangled)?;
            let size = A::size(&state);
            let mut pass = |index: usize, state: Cow<A::State>| {
                let next = self.ranks[block.successors[index].0 as usize];
                let known = states[next as usize].as_ref().map_or(0, A::size);
                budget = budget.checked_sub(size / 4 + size * known / 256).ok_or(TooTangled)?;
                let state = match block.successors.len() {
                    2 => analysis.after_branch(block.steps.end - 1, index == 1, state),
                    _ => state,
                };
                if merge(analysis, &mut states[next as usize], state) {
                    queue.push(next, round + u32::from(next <= rank));
                }
                Ok(())
            };
            // The last way out needs no copy.
            let Some(last) = block.successors.len().checked_sub(1) else { continue };
            for index in 0..last {
                pass(index, Cow::Borrowed(&state))?;
            }
            pass(last, Cow::Owned(state))?;
        }
        Ok(faults.into_values().flatten().collect())
    }
}

fn merge<A: Analysis>(analysis: &A, into: &mut Option<A::State>, from: Cow<A::State>) -> bool {
    match into {
        Some(state) => analysis.join(state, &from),
        None => into.replace(from.into_owned()).is_none(),
    }
}

/// Unites two lists, and says whether `into` has changed. `join` gives one entry for two that are alike.
pub fn unite<T: Copy + PartialEq>(into: &mut Vec<T>, from: &[T], join: impl Fn(&T, &T) -> Option<T>) -> bool {
    let (mut has_changed, mut next) = (false, 0);
    for new in from {
        // Both are mostly in the same order, so the search goes on from the last match.
        match find_alike(into, next, |old| join(old, new)) {
            Some((index, joined)) => {
                has_changed |= std::mem::replace(&mut into[index], joined) != joined;
                next = index + 1;
            }
            None => {
                into.push(*new);
                has_changed = true;
            }
        }
    }
    has_changed
}

/// The first entry for which `join` has a result, from `start` on and around, and that result.
#[inline]
fn find_alike<T>(list: &[T], start: usize, join: impl Fn(&T) -> Option<T>) -> Option<(usize, T)> {
    for position in start..start + list.len() {
        let index = if position < list.len() { position } else { position - list.len() };
        if let Some(joined) = join(&list[index]) {
            return Some((index, joined));
        }
    }
    None
}

/// The blocks to run, in rounds. An edge back waits for the next round, or nested loops would take exponential time.
struct Queue {
    heap: BinaryHeap<Reverse<(u32, u32)>>,
    is_queued: Vec<bool>,
}

impl Queue {
    fn new(blocks: usize) -> Self {
        Self { heap: BinaryHeap::new(), is_queued: vec![false; blocks] }
    }

    fn push(&mut self, rank: u32, round: u32) {
        if !std::mem::replace(&mut self.is_queued[rank as usize], true) {
            self.heap.push(Reverse((round, rank)));
        }
    }

    fn pop(&mut self) -> Option<(u32, u32)> {
        let Reverse((round, rank)) = self.heap.pop()?;
        self.is_queued[rank as usize] = false;
        Some((round, rank))
    }
}

/// The blocks that can be reached from `entries`, each before those that it leads to, but for edges back.
pub fn reverse_postorder(flow: &ControlFlow, entries: impl Iterator<Item = BlockId>) -> Vec<BlockId> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; flow.blocks.len()]);
    let mut path = Vec::new();
    for entry in entries {
        if !std::mem::replace(&mut is_seen[entry.0 as usize], true) {
            path.push((entry, flow.block(entry).successors.iter().rev()));
        }
        while let Some((block, successors)) = path.last_mut() {
            match successors.find(|next| !std::mem::replace(&mut is_seen[next.0 as usize], true)) {
                Some(&next) => path.push((next, flow.block(next).successors.iter().rev())),
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
    }
    order.reverse();
    order
}
