//! The control-flow graph for Graphviz.

use std::io::{self, Write};

use foldhash::HashMap;
use hsaco_io::text::printable;

use super::{Block, Explanation, Loop};

/// Each loop is a cluster, and each edge back to a header is red.
pub fn write_dot(explained: &Explanation, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph kernel {{")?;
    writeln!(out, "  label=\"{}\";\n  labelloc=t;", escaped(&explained.kernel.demangled()))?;
    writeln!(out, "  fontname=monospace;\n  node [shape=box, fontname=monospace];")?;
    let mut members = HashMap::<Option<u64>, Vec<&Block>>::default();
    for block in &explained.blocks {
        members.entry(block.loop_header).or_default().push(block);
    }
    write_nodes(members.get(&None), out)?;
    for (index, found) in explained.loops.iter().enumerate() {
        writeln!(out, "  subgraph cluster_{:x} {{\n  label=\"{}\";\n  labeljust=l;", found.header, loop_label(found))?;
        write_nodes(members.get(&Some(found.header)), out)?;
        for _ in explained.loops.get(index + 1).map_or(1, |next| next.depth)..=found.depth {
            writeln!(out, "  }}")?;
        }
    }
    let nesting = Nesting::of(explained);
    for block in &explained.blocks {
        for &next in &block.successors {
            let style = if nesting.leads_back(block, next) { " [color=red]" } else { "" };
            writeln!(out, "  b{:x} -> b{next:x}{style};", block.address)?;
        }
    }
    writeln!(out, "}}")
}

fn write_nodes(blocks: Option<&Vec<&Block>>, out: &mut dyn Write) -> io::Result<()> {
    for Block { address, instructions, peak_vgprs, .. } in blocks.into_iter().flatten() {
        writeln!(
            out,
            "  b{address:x} [label=\"{address:#x}\\ninstructions: {instructions}\\nlive VGPRs: {peak_vgprs}\"];"
        )?;
    }
    Ok(())
}

fn loop_label(found: &Loop) -> String {
    let mut lines = vec![format!("loop {:#x}", found.header)];
    lines.extend(found.source.first().map(|frame| escaped(&frame.to_string())));
    lines.extend(found.mix.counts().filter(|&(_, count)| count > 0).map(|(class, count)| format!("{class}: {count}")));
    if found.spills + found.reloads > 0 {
        lines.push(format!("spills: {}, reloads: {}", found.spills, found.reloads));
    }
    lines.join("\\l") + "\\l"
}

/// Graphviz also reads entities in a label.
fn escaped(text: &str) -> String {
    printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

/// Tells which loops lie in which.
pub(super) struct Nesting {
    /// For each header, its loop's index, and the index after the last loop inside it.
    spans: HashMap<u64, (usize, usize)>,
}

impl Nesting {
    pub fn of(explained: &Explanation) -> Self {
        let mut spans = HashMap::<u64, (usize, usize)>::default();
        for (index, found) in explained.loops.iter().enumerate().rev() {
            let span = spans.entry(found.header).or_insert((0, index + 1));
            span.0 = index;
            let end = span.1;
            // The last child comes first here, and it ends where its parent does.
            if let Some(parent) = found.parent {
                spans.entry(parent).or_insert((0, end));
            }
        }
        Self { spans }
    }

    /// Whether an edge goes to the header of a loop that the block is in.
    pub fn leads_back(&self, from: &Block, to: u64) -> bool {
        let inner = from.loop_header.map(|header| self.spans[&header].0);
        self.spans.get(&to).zip(inner).is_some_and(|(&(first, end), inner)| (first..end).contains(&inner))
    }
}
