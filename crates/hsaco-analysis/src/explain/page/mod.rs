//! One HTML page about a kernel. It carries its data, style and script, and loads nothing.

mod layout;

use std::io::{self, Write};

use hsaco_io::text::printable;
use hsaco_lint::Report;
use layout::Layout;
use serde::Serialize;

use super::{Explanation, Operation};
use crate::html::Page;

const PAGE: Page = Page {
    title: "GPU kernel",
    body: include_str!("page.html"),
    style: include_str!("page.css"),
    script: include_str!("page.js"),
};

/// What `page.js` reads.
#[derive(Serialize)]
struct Data<'a> {
    title: &'a str,
    /// Whether the occupancy goes by the sum of VGPRs and AGPRs.
    shares_registers: bool,
    /// Without its instructions and live ranges, which have shorter forms here.
    kernel: &'a Explanation,
    rows: Vec<Row<'a>>,
    /// A register, then the first and the last address of each range.
    lives: Vec<(&'a str, Vec<[u64; 2]>)>,
    graph: Layout,
    lint: &'a Report,
}

/// The fields of an [`Operation`] in order, with spaces between the names of registers.
type Row<'a> = (u64, &'a str, Option<&'a str>, Option<u64>, String, String, [u32; 3], Option<usize>);

/// Writes the page of `hsaco explain -o`. `lint` is about this kernel and the functions that it calls.
pub fn write_page(mut explained: Explanation, lint: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (instructions, ranges) =
        (std::mem::take(&mut explained.instructions), std::mem::take(&mut explained.live_ranges));
    let lives = ranges.chunk_by(|a, b| a.register == b.register);
    let processor = explained.target.as_ref().and_then(hsaco_gpu::target::processor);
    let name = explained.kernel.demangled();
    let data = Data {
        title: &printable(&name),
        shares_registers: processor.is_some_and(|processor| processor.has_unified_registers()),
        kernel: &explained,
        rows: instructions.iter().map(row).collect(),
        lives: lives.map(|all| (&*all[0].register, all.iter().map(|it| [it.first, it.last]).collect())).collect(),
        graph: Layout::of(&explained)?,
        lint,
    };
    PAGE.write(&data, out)
}

fn row(operation: &Operation) -> Row<'_> {
    let Operation { address, text, class, branch_target, reads, writes, source_index, .. } = operation;
    let live = [operation.live_vgprs, operation.live_agprs, operation.live_sgprs];
    (*address, text, *class, *branch_target, reads.join(" "), writes.join(" "), live, *source_index)
}
