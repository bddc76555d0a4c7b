//! Places the control-flow graph, with the `dagre` crate.

use std::collections::BTreeMap;
use std::ops::Range;

use dagre::graph::{Graph, GraphOptions};
use dagre::{Align, EdgeLabel, LayoutOptions, NodeLabel};
use foldhash::HashMap;
use serde::Serialize;

use crate::explain::dot::Nesting;
use crate::explain::{Block, Explanation};

/// Layout takes more than linear time, and a larger graph cannot be taken in. Beyond this, blocks share nodes.
const MOST_NODES: usize = 120;
/// An edge costs as much as a node for each one that it passes, so there is a limit on the sum of those too.
const MOST_PASSED: usize = 1200;
/// Only loops up to this depth get a frame.
const DEEPEST_FRAME: u32 = 6;
const NODE_SIZE: (f64, f64) = (116.0, 34.0);
/// The library recurses along paths of nodes.
const STACK_SIZE: usize = 32 << 20;

#[derive(Serialize)]
pub struct Layout {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    frames: Vec<LoopFrame>,
}

/// Left, top, width and height.
type Bounds = [i32; 4];

#[derive(Serialize)]
struct Node {
    /// Indices into the kernel's blocks.
    blocks: Range<usize>,
    bounds: Bounds,
}

#[derive(Serialize)]
struct Edge {
    from: usize,
    to: usize,
    leads_back: bool,
    points: Vec<[i32; 2]>,
}

#[derive(Serialize)]
struct LoopFrame {
    /// An index into the kernel's loops.
    index: usize,
    bounds: Bounds,
}

impl Layout {
    pub fn of(explained: &Explanation) -> std::io::Result<Self> {
        std::thread::scope(|scope| {
            let worker =
                std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, || lay_out(explained))?;
            worker.join().map_err(|_| std::io::Error::other("its graph could not be laid out"))
        })
    }
}

fn lay_out(explained: &Explanation) -> Layout {
    let (groups, links) = simplified(explained);
    let mut graph = Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: true });
    for number in 0..groups.len() {
        graph.set_node(
            number.to_string(),
            Some(NodeLabel { width: NODE_SIZE.0, height: NODE_SIZE.1, ..NodeLabel::default() }),
        );
    }
    let framed = add_frames(explained, &groups, &mut graph);
    // An edge back is laid out as one that leads forwards, so that a loop's header is on top.
    for (&(from, to), &leads_back) in links.iter().filter(|((from, to), _)| from != to) {
        let ((upper, lower), name) = ends(from, to, leads_back);
        let weight = if to == from + 1 { 2 } else { 1 };
        graph.set_edge(upper, lower, Some(EdgeLabel { weight, ..EdgeLabel::default() }), name);
    }
    let spacing = LayoutOptions { nodesep: 18.0, edgesep: 8.0, ranksep: 22.0, ..LayoutOptions::default() };
    dagre::layout(&mut graph, Some(LayoutOptions { marginx: 12.0, marginy: 12.0, align: Some(Align::UL), ..spacing }));

    let mut edges = Vec::new();
    for ((from, to), leads_back) in links {
        let ((upper, lower), name) = ends(from, to, leads_back);
        let route = graph.edge(&upper, &lower, name).map_or(&[][..], |label| &label.points);
        let mut points: Vec<_> = route.iter().map(|point| [point.x as i32, point.y as i32]).collect();
        if leads_back {
            points.reverse();
        }
        edges.push(Edge { from, to, leads_back, points });
    }
    let nodes = groups
        .into_iter()
        .enumerate()
        .map(|(number, blocks)| Node { blocks, bounds: bounds(&graph, &number.to_string()) });
    let frames = framed.into_iter().map(|index| LoopFrame { index, bounds: bounds(&graph, &frame_name(index)) });
    Layout { nodes: nodes.collect(), edges, frames: frames.collect() }
}

fn ends(from: usize, to: usize, leads_back: bool) -> ((String, String), Option<&'static str>) {
    let (from, to) = (from.to_string(), to.to_string());
    if leads_back { ((to, from), Some("back")) } else { ((from, to), None) }
}

fn frame_name(index: usize) -> String {
    format!("loop {index}")
}

fn bounds(graph: &Graph<NodeLabel, EdgeLabel>, name: &str) -> Bounds {
    let Some(NodeLabel { x: Some(x), y: Some(y), width, height, .. }) = graph.node(name) else { return [0; 4] };
    [x - width / 2.0, y - height / 2.0, *width, *height].map(|length| length as i32)
}

/// The edges between nodes, and whether each leads back.
type Links = BTreeMap<(usize, usize), bool>;

/// The blocks of each node, and the edges, for as many nodes as are quick to lay out.
fn simplified(explained: &Explanation) -> (Vec<Range<usize>>, Links) {
    let mut most = MOST_NODES;
    loop {
        let groups = groups(&explained.blocks, most);
        let links = links(explained, &groups);
        if links.keys().map(|(from, to)| from.abs_diff(*to)).sum::<usize>() <= MOST_PASSED {
            return (groups, links);
        }
        most = groups.len() * 3 / 4;
    }
}

/// Cuts the blocks into runs, each for one node: first where the loop changes, and then evenly.
fn groups(blocks: &[Block], most: usize) -> Vec<Range<usize>> {
    let mut runs: Vec<usize> = blocks.chunk_by(|a, b| a.loop_header == b.loop_header).map(<[Block]>::len).collect();
    if blocks.len() > most && runs.len() > most * 3 / 4 {
        runs = vec![blocks.len()];
    }
    let mut size = blocks.len().div_ceil(most).max(1);
    while runs.iter().map(|run| run.div_ceil(size)).sum::<usize>() > most {
        size += size.div_ceil(4);
    }
    let (mut groups, mut start) = (Vec::new(), 0);
    for run in runs {
        groups.extend((start..start + run).step_by(size).map(|first| first..(first + size).min(start + run)));
        start += run;
    }
    groups
}

fn links(explained: &Explanation, groups: &[Range<usize>]) -> Links {
    let (blocks, nesting, mut links) = (&explained.blocks, Nesting::of(explained), BTreeMap::new());
    for (from, group) in groups.iter().enumerate() {
        for block in &blocks[group.clone()] {
            for &next in &block.successors {
                let to = groups.partition_point(|group| blocks[group.start].address <= next).saturating_sub(1);
                let leads_back = nesting.leads_back(block, next);
                if from != to || leads_back {
                    *links.entry((from, to)).or_default() |= leads_back;
                }
            }
        }
    }
    links
}

/// Puts each node whose blocks share their loop into that loop's frame. Gives the loops that have one.
fn add_frames(explained: &Explanation, groups: &[Range<usize>], graph: &mut Graph<NodeLabel, EdgeLabel>) -> Vec<usize> {
    let indices: HashMap<u64, usize> = explained.loops.iter().map(|found| found.header).zip(0..).collect();
    let mut framed = Vec::new();
    for (number, group) in groups.iter().enumerate() {
        let blocks = &explained.blocks[group.clone()];
        let shared = blocks[0].loop_header.filter(|_| blocks.iter().all(|it| it.loop_header == blocks[0].loop_header));
        let around = std::iter::successors(shared.map(|header| indices[&header]), |&it| {
            Some(indices[&explained.loops[it].parent?])
        });
        let mut inner = number.to_string();
        for index in around.filter(|&index| explained.loops[index].depth <= DEEPEST_FRAME) {
            if !framed.contains(&index) {
                framed.push(index);
                graph.set_node(frame_name(index), Some(NodeLabel::default()));
            }
            graph.set_parent(&inner, Some(&frame_name(index)));
            inner = frame_name(index);
        }
    }
    framed.sort_unstable();
    framed
}
