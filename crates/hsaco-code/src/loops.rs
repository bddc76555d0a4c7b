//! The loops of a function, and how they nest.
//!
//! This is Havlak's method. Where a cycle has one way in, it gives the natural loop. A cycle with several is a loop too,
//! whose header is the entry that a depth-first walk meets first.

use crate::{BlockId, ControlFlow};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    pub header: BlockId,
    /// An index into [`Loops::loops`].
    pub parent: Option<usize>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// The blocks that jump back to the header.
    pub latches: Vec<BlockId>,
    /// Whether it can be entered elsewhere too.
    pub is_irreducible: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Loops {
    /// Each is followed by those inside it. Siblings are in the order of their headers.
    pub loops: Vec<Loop>,
    /// For each block, the index of the innermost loop that holds it.
    innermost: Vec<Option<usize>>,
}

impl Loops {
    pub fn of(flow: &ControlFlow) -> Self {
        let walk = DepthFirst::of(flow);
        let mut finder = Finder::new(flow, &walk);
        for &block in walk.preorder.iter().rev() {
            finder.close_loop_at(block);
        }
        finder.into_tree()
    }

    pub fn innermost(&self, block: BlockId) -> Option<usize> {
        self.innermost[block.0 as usize]
    }
}

/// A depth-first walk from the entry, and then from each block that it has not reached.
pub(crate) struct DepthFirst {
    preorder: Vec<usize>,
    pub postorder: Vec<usize>,
    /// For each block, its place in `preorder`, and the place after its last descendant.
    spans: Vec<(usize, usize)>,
    /// How many blocks the entry reaches. They come first in both orders.
    pub reachable: usize,
}

impl DepthFirst {
    pub fn of(flow: &ControlFlow) -> Self {
        let count = flow.blocks.len();
        let mut walk = Self { preorder: Vec::new(), postorder: Vec::new(), spans: vec![(0, 0); count], reachable: 0 };
        let mut is_seen = vec![false; count];
        for root in 0..count {
            let mut path = Vec::from_iter((!is_seen[root]).then_some((root, 0)));
            while let Some((block, next)) = path.pop() {
                if !std::mem::replace(&mut is_seen[block], true) {
                    walk.spans[block].0 = walk.preorder.len();
                    walk.preorder.push(block);
                }
                let Some(successor) = flow.blocks[block].successors.get(next) else {
                    walk.spans[block].1 = walk.preorder.len();
                    walk.postorder.push(block);
                    continue;
                };
                path.push((block, next + 1));
                if !is_seen[successor.0 as usize] {
                    path.push((successor.0 as usize, 0));
                }
            }
            if root == 0 {
                walk.reachable = walk.preorder.len();
            }
        }
        walk
    }

    fn descends_from(&self, block: usize, ancestor: usize) -> bool {
        (self.spans[ancestor].0..self.spans[ancestor].1).contains(&self.spans[block].0)
    }

    pub fn is_reachable(&self, block: usize) -> bool {
        self.spans[block].0 < self.reachable
    }
}

struct Finder<'a> {
    flow: &'a ControlFlow,
    walk: &'a DepthFirst,
    /// Leads from a block towards the header of the outermost loop found so far that holds it.
    merged_into: Vec<usize>,
    /// The header of the innermost loop around a block. For a header, that is the next loop out.
    enclosing: Vec<Option<usize>>,
    /// The blocks that enter a block, or the loop that it heads, from outside.
    entries: Vec<Vec<usize>>,
    /// By header. Their places in the tree are still open.
    found: Vec<Option<Loop>>,
}

impl<'a> Finder<'a> {
    fn new(flow: &'a ControlFlow, walk: &'a DepthFirst) -> Self {
        let count = flow.blocks.len();
        let mut entries = vec![Vec::new(); count];
        for (block, entries) in entries.iter_mut().enumerate() {
            for from in flow.blocks[block].predecessors.iter().map(|id| id.0 as usize) {
                // Padding that runs into a loop is no way into it.
                if !walk.descends_from(from, block) && walk.is_reachable(from) == walk.is_reachable(block) {
                    entries.push(from);
                }
            }
        }
        Self {
            flow,
            walk,
            merged_into: (0..count).collect(),
            enclosing: vec![None; count],
            entries,
            found: vec![None; count],
        }
    }

    fn outermost(&mut self, mut block: usize) -> usize {
        while self.merged_into[block] != block {
            self.merged_into[block] = self.merged_into[self.merged_into[block]];
            block = self.merged_into[block];
        }
        block
    }

    /// Goes backwards from the edges that return to `header`, and merges all that it meets into that.
    fn close_loop_at(&mut self, header: usize) {
        let predecessors = self.flow.blocks[header].predecessors.iter().copied();
        let latches: Vec<BlockId> =
            predecessors.filter(|from| self.walk.descends_from(from.0 as usize, header)).collect();
        if latches.is_empty() {
            return;
        }
        let (mut pending, mut is_irreducible): (Vec<usize>, _) =
            (latches.iter().map(|id| id.0 as usize).collect(), false);
        while let Some(block) = pending.pop() {
            let block = self.outermost(block);
            if !self.walk.descends_from(block, header) {
                is_irreducible = true;
                self.entries[header].push(block);
            } else if block != header {
                (self.merged_into[block], self.enclosing[block]) = (header, Some(header));
                pending.append(&mut self.entries[block]);
            }
        }
        self.found[header] =
            Some(Loop { header: BlockId(header as u32), parent: None, depth: 1, latches, is_irreducible });
    }

    fn into_tree(mut self) -> Loops {
        let count = self.found.len();
        let (mut children, mut pending) = (vec![Vec::new(); count], Vec::new());
        for header in (0..count).rev().filter(|&block| self.found[block].is_some()) {
            self.enclosing[header].map_or(&mut pending, |outer| &mut children[outer]).push(header);
        }
        let (mut loops, mut numbers) = (Vec::<Loop>::new(), vec![None; count]);
        while let Some(header) = pending.pop() {
            let parent: Option<usize> = self.enclosing[header].and_then(|outer| numbers[outer]);
            let depth = parent.map_or(1, |parent| loops[parent].depth + 1);
            numbers[header] = Some(loops.len());
            loops.extend(self.found[header].take().map(|found| Loop { parent, depth, ..found }));
            pending.append(&mut children[header]);
        }
        let innermost = (0..count).map(|block| numbers[block].or_else(|| numbers[self.enclosing[block]?]));
        Loops { loops, innermost: innermost.collect() }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::addresses;
    use crate::step::tests::with_steps;

    /// A block for each target, which it jumps to or passes by, and one that ends.
    fn flow(targets: &[usize]) -> ControlFlow {
        let jumps = targets.iter().zip(1..).map(|(&to, next)| format!("s_cbranch_scc0 {}; ", to as i64 - next));
        with_steps("gfx942", &(jumps.collect::<String>() + "s_endpgm"), |steps| {
            ControlFlow::of(steps, &addresses(steps))
        })
    }

    fn shown(targets: &[usize]) -> Vec<(u32, u32, bool)> {
        Loops::of(&flow(targets)).loops.iter().map(|it| (it.header.0, it.depth, it.is_irreducible)).collect()
    }

    #[test]
    fn loops_come_as_a_tree() {
        assert_eq!(shown(&[1, 2, 2, 1, 4, 0]), [(0, 1, false), (1, 2, false), (2, 3, false), (4, 2, false)]);
        assert_eq!(shown(&[1, 0, 0]), [(0, 1, false)]);
        assert_eq!(shown(&[2, 2, 1]), [(1, 1, true)]);
    }

    #[test]
    fn deep_nesting_needs_no_stack() {
        let targets: Vec<usize> = (1..=10_000).chain((0..10_000).rev()).collect();
        assert_eq!(shown(&targets).last(), Some(&(9999, 10_000, false)));
    }

    /// Whether there is a path of at least one edge that stays among `allowed`.
    fn reaches(flow: &ControlFlow, from: usize, to: usize, allowed: &[usize]) -> bool {
        let (mut pending, mut seen) = (vec![from], Vec::new());
        while let Some(block) = pending.pop() {
            for next in flow.blocks[block].successors.iter().map(|id| id.0 as usize) {
                if allowed.contains(&next) && !seen.contains(&next) {
                    seen.push(next);
                    pending.push(next);
                }
            }
        }
        seen.contains(&to)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(5), ..Default::default() })]

        /// Inside its parent less that one's header, a loop is all that its header reaches and is reached by.
        #[test]
        fn each_loop_is_a_whole_cycle_and_none_is_missed(targets in prop::collection::vec(0..=12usize, 12)) {
            let flow = flow(&targets);
            let found = Loops::of(&flow);
            let blocks_of = |wanted: Option<usize>| -> Vec<usize> {
                let around = |block| std::iter::successors(found.innermost(BlockId(block)), |&it| found.loops[it].parent);
                (0..13).filter(|&block| wanted.is_none_or(|it| around(block as u32).any(|other| other == it))).collect()
            };
            for outer in (0..found.loops.len()).map(Some).chain([None]) {
                let mut inside = blocks_of(outer);
                inside.retain(|&block| outer.is_none_or(|it| found.loops[it].header.0 as usize != block));
                let mut covered = Vec::new();
                for (index, inner) in found.loops.iter().enumerate().filter(|(_, it)| it.parent == outer) {
                    let header = inner.header.0 as usize;
                    let mut cycle = inside.clone();
                    cycle.retain(|&it| reaches(&flow, header, it, &inside) && reaches(&flow, it, header, &inside));
                    prop_assert_eq!(&blocks_of(Some(index)), &cycle);
                    let is_entered = |&it: &usize| flow.blocks[it].predecessors.iter().any(|from| !cycle.contains(&(from.0 as usize)));
                    prop_assert_eq!(inner.is_irreducible, cycle.iter().any(|it| *it != header && is_entered(it)));
                    covered.extend(cycle);
                }
                prop_assert!(inside.iter().all(|block| covered.contains(block) || !reaches(&flow, *block, *block, &inside)));
            }
        }
    }
}
