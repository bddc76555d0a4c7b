//! What `explain` prints by default. Its lists are cut so that it fits a screen.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Write};

use anstyle::Style;
use hsaco::analysis::{Kernel, Origin, Resource};
use hsaco::explain::{Explanation, Frame, Loop, Peak, Place};
use hsaco_io::text::printable;

use crate::commands::kernels::target_name;
use crate::selection::joined;
use crate::table::Column::{Left, Right};
use crate::table::{self, counted, shortened};
use crate::terminal::Terminal;

const MOST_ARGUMENTS: usize = 8;
const MOST_LOOPS: usize = 6;
const MOST_VALUES: usize = 4;
const MOST_PLACES: usize = 3;
/// Deeper loops are indented no further.
const DEEPEST_INDENT: u32 = 12;

pub fn print(explained: &Explanation, origin: &Origin, is_whole: bool, terminal: &mut Terminal) -> io::Result<()> {
    let mut summary = Summary { explained, is_whole, terminal };
    summary.resources(origin)?;
    summary.arguments()?;
    summary.loops()?;
    summary.peaks()?;
    summary.spills()?;
    summary.early_waits()?;
    if !explained.caveats.is_empty() {
        summary.heading("Not in these figures")?;
    }
    explained.caveats.iter().try_for_each(|caveat| summary.line(caveat))
}

struct Summary<'a> {
    explained: &'a Explanation,
    is_whole: bool,
    terminal: &'a mut Terminal,
}

impl Summary<'_> {
    fn heading(&mut self, text: &str) -> io::Result<()> {
        let bold = self.terminal.style(Style::new().bold());
        writeln!(self.terminal.out, "\n{bold}{}{bold:#}", printable(text))
    }

    fn line(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.terminal.out, "  {}", printable(text))
    }

    fn most(&self, usual: usize) -> usize {
        if self.is_whole { usize::MAX } else { usual }
    }

    /// Says how many rows there were beyond the most that are shown.
    fn rest(&mut self, count: usize, usual: usize) -> io::Result<()> {
        match count.saturating_sub(self.most(usual)) {
            0 => Ok(()),
            more => self.line(&format!("and {more} more, which --all shows")),
        }
    }

    fn resources(&mut self, origin: &Origin) -> io::Result<()> {
        let Explanation { kernel, target, mix, blocks, .. } = self.explained;
        let (bold, name) = (self.terminal.style(Style::new().bold()), kernel.demangled());
        let name = shortened(&name, self.terminal.width().unwrap_or(super::WIDEST_NAME));
        writeln!(self.terminal.out, "{bold}{}{bold:#}", printable(&name))?;
        self.line(&format!("{}, wave{}, in {origin}", target_name(target.as_ref()), kernel.wave_size))?;
        let classes = mix.counts().filter(|&(_, count)| count > 0).map(|(class, count)| format!("{count} {class}"));
        let sizes = [counted(mix.total() as usize, "instruction"), counted(blocks.len(), "block")];
        self.line(&format!("{}: {}", sizes.join(" in "), joined(classes, ", ")))?;
        self.line(&joined(resources(kernel), ", "))?;
        self.line(&occupancy(kernel))
    }

    fn arguments(&mut self) -> io::Result<()> {
        let all = &self.explained.arguments;
        let mut rows = Vec::new();
        for argument in all.iter().filter(|argument| self.is_whole || !argument.is_hidden) {
            let name = joined([&argument.type_name, &argument.name].into_iter().flatten(), " ");
            rows.push([argument.offset.to_string(), argument.size.to_string(), argument.kind.clone(), name]);
        }
        match all.len() - rows.len() {
            _ if all.is_empty() => return Ok(()),
            0 => self.heading("Arguments")?,
            hidden => self.heading(&format!("Arguments, without {hidden} that the runtime passes"))?,
        }
        let shown = &rows[..rows.len().min(self.most(MOST_ARGUMENTS))];
        if !shown.is_empty() {
            table::print(self.terminal, [Right("OFFSET"), Right("SIZE"), Left("KIND"), Left("NAME")], shown)?;
        }
        self.rest(rows.len(), MOST_ARGUMENTS)
    }

    fn loops(&mut self) -> io::Result<()> {
        let loops = &self.explained.loops;
        if loops.is_empty() {
            return self.heading("No loops");
        }
        self.heading("Loops, each with those inside it")?;
        let shown = chosen_loops(loops, self.most(MOST_LOOPS));
        let titles =
            ["MATRIX", "VECTOR", "SCALAR", "LDS", "GLOBAL", "SCRATCH", "WAIT", "NOP", "SPILL", "RELOAD", "LIVE"];
        let columns: Vec<_> = [Left("HEADER")].into_iter().chain(titles.map(Right)).collect();
        let rows: Vec<Vec<String>> = shown.iter().map(|found| loop_row(found)).collect();
        let (mut lines, dim) = (table::lines(&columns, &rows), self.terminal.style(Style::new().dimmed()));
        writeln!(self.terminal.out, "{dim}{}{dim:#}", lines.next().unwrap_or_default())?;
        for (found, line) in shown.iter().zip(lines) {
            writeln!(self.terminal.out, "{line}")?;
            let notes = loop_notes(found);
            if !notes.is_empty() {
                writeln!(self.terminal.out, "{}    {dim}{}{dim:#}", indent(found), printable(&notes.join("; ")))?;
            }
        }
        self.rest(loops.len(), shown.len())
    }

    /// Values are listed for the registers that a kernel may be short of.
    fn peaks(&mut self) -> io::Result<()> {
        let Explanation { kernel, peaks, .. } = self.explained;
        let lacks_sgprs = kernel.sgpr_spills > Some(0) || kernel.limits.iter().any(|it| it.resource == Resource::Sgprs);
        if !peaks.is_empty() {
            self.heading("Most live registers")?;
        }
        let has_sum = peaks.iter().any(|peak| peak.registers == "vgprs+agprs");
        for peak in peaks {
            let (what, is_short) = match peak.registers {
                "vgprs" => (counted(peak.count as usize, "VGPR"), !has_sum),
                "agprs" => (counted(peak.count as usize, "AGPR"), false),
                "sgprs" => (counted(peak.count as usize, "SGPR"), lacks_sgprs),
                _ => (format!("{} VGPRs and AGPRs together", peak.count), true),
            };
            self.line(&format!("{what} at {}", place(&peak.place)))?;
            if self.is_whole || is_short {
                self.values(peak)?;
            }
        }
        Ok(())
    }

    fn values(&mut self, peak: &Peak) -> io::Result<()> {
        let width = peak.values.iter().take(self.most(MOST_VALUES)).map(|value| value.registers.len()).max();
        for value in peak.values.iter().take(self.most(MOST_VALUES)) {
            let mut text = format!("  {:1$}  live for ", value.registers, width.unwrap_or_default());
            text += &counted(value.length, "instruction");
            text.extend(value.written.as_ref().map(|at| format!(", written at {}", short_place(at))));
            text.extend(value.next_read.as_ref().map(|at| format!(", next read at {}", short_place(at))));
            self.line(&text)?;
        }
        Ok(())
    }

    fn spills(&mut self) -> io::Result<()> {
        let all = &self.explained.spills;
        let mut groups = BTreeMap::<_, (usize, usize, &Place)>::new();
        for spill in all.iter().filter(|spill| spill.place.loop_header.is_some()) {
            let key = (spill.place.loop_header, spill.storage, source(&spill.place.source));
            let (spills, reloads, _) = groups.entry(key).or_insert((0, 0, &spill.place));
            *if spill.is_reload { reloads } else { spills } += 1;
        }
        let inside: usize = groups.values().map(|(spills, reloads, _)| spills + reloads).sum();
        if all.is_empty() {
            return Ok(());
        }
        self.heading(&format!("Spills and reloads: {inside} inside loops, {} outside", all.len() - inside))?;
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(_, (spills, reloads, _))| Reverse(spills + reloads));
        for ((_, storage, _), (spills, reloads, first)) in groups.iter().take(self.most(MOST_PLACES)) {
            let counts = [(*spills, "spill"), (*reloads, "reload")].into_iter().filter(|&(count, _)| count > 0);
            let counts = joined(counts.map(|(count, noun)| counted(count, noun)), " and ");
            self.line(&format!("{counts} ({storage}) from {}", place(first)))?;
        }
        self.rest(groups.len(), MOST_PLACES)
    }

    /// Those in the deepest loops come first, and among them those for memory that is far away.
    fn early_waits(&mut self) -> io::Result<()> {
        let Explanation { early_waits, loops, .. } = self.explained;
        let depths: HashMap<_, _> = loops.iter().map(|found| (Some(found.header), found.depth)).collect();
        let mut waits: Vec<_> = early_waits.iter().collect();
        waits
            .sort_by_key(|wait| (Reverse(depths.get(&wait.place.loop_header)), matches!(wait.class, "lds" | "scalar")));
        let inside = waits.iter().filter(|wait| wait.place.loop_header.is_some()).count();
        if waits.is_empty() {
            return Ok(());
        }
        let outside = waits.len() - inside;
        self.heading(&format!("Waits for every load, right after one: {inside} inside loops, {outside} outside"))?;
        for wait in waits.iter().take(self.most(MOST_PLACES)) {
            self.line(&format!("for the {} load at {:#x}, at {}", wait.class, wait.load_address, place(&wait.place)))?;
        }
        self.rest(waits.len(), MOST_PLACES)
    }
}

fn resources(kernel: &Kernel) -> Vec<String> {
    let mut parts = vec![counted(kernel.vgprs as usize, "VGPR")];
    if let Some(agprs @ 1..) = kernel.agprs {
        parts[0] += &format!(" with {}", counted(agprs as usize, "AGPR"));
    }
    parts.extend(kernel.sgprs.map(|sgprs| counted(sgprs as usize, "SGPR")));
    for (spilled, file) in [(kernel.vgpr_spills, "VGPR"), (kernel.sgpr_spills, "SGPR")] {
        parts.extend(spilled.filter(|&count| count > 0).map(|count| counted(count as usize, &format!("{file} spill"))));
    }
    parts.push(format!("{}{} B of scratch", kernel.scratch_bytes, if kernel.dynamic_stack { "+" } else { "" }));
    parts.push(format!("{} B of LDS", kernel.lds_bytes));
    parts.extend(kernel.dynamic_lds_bytes.map(|bytes| format!("{bytes} B more at launch")));
    parts
}

fn occupancy(kernel: &Kernel) -> String {
    let Some((waves, most)) = kernel.occupancy.zip(kernel.max_occupancy) else { return "occupancy unknown".into() };
    let remedies = kernel.limits.iter().map(|limit| match (limit.resource, limit.excess.unwrap_or_default()) {
        (Resource::Vgprs, excess) => format!("{} fewer", counted(excess as usize, "VGPR")),
        (Resource::Sgprs, excess) => format!("{} fewer", counted(excess as usize, "SGPR")),
        (Resource::Lds, excess) => format!("{excess} B less LDS"),
        (Resource::Workgroup, _) => "another size of work-group".into(),
        _ => "a descriptor that reserves fewer registers".into(),
    });
    match joined(remedies, " and ") {
        none if none.is_empty() => format!("occupancy {waves} of {most} waves"),
        remedies => format!("occupancy {waves} of {most} waves; to gain one takes {remedies}"),
    }
}

/// Those with most matrix instructions, spills and instructions of their own, each with the loops around it.
fn chosen_loops(loops: &[Loop], most: usize) -> Vec<&Loop> {
    let indices: HashMap<u64, usize> = loops.iter().map(|found| found.header).zip(0..).collect();
    let mut own_weights: Vec<[u32; 3]> = loops.iter().map(weights).collect();
    for found in loops {
        let Some(parent) = found.parent else { continue };
        for (own, inner) in own_weights[indices[&parent]].iter_mut().zip(weights(found)) {
            *own -= inner;
        }
    }
    let mut heaviest: Vec<usize> = (0..loops.len()).collect();
    heaviest.sort_by_key(|&index| Reverse(own_weights[index]));
    let mut chosen = BTreeSet::new();
    for index in heaviest {
        let around = std::iter::successors(Some(index), |&inner| Some(indices[&loops[inner].parent?]));
        let room = most - chosen.len();
        let added: Vec<_> = around.take_while(|it| !chosen.contains(it)).take(room.saturating_add(1)).collect();
        if added.len() <= room || chosen.is_empty() {
            chosen.extend(added.into_iter().take(room));
        }
    }
    chosen.into_iter().map(|index| &loops[index]).collect()
}

fn weights(found: &Loop) -> [u32; 3] {
    [found.mix.matrix, found.spills + found.reloads, found.mix.total()]
}

fn indent(found: &Loop) -> String {
    "  ".repeat(found.depth.min(DEEPEST_INDENT) as usize - 1)
}

fn loop_row(found: &Loop) -> Vec<String> {
    let mut row = vec![format!("{}{:#x}", indent(found), found.header)];
    let counts = found.mix.counts().map(|(_, count)| count).chain([found.spills, found.reloads]);
    row.extend(counts.map(|count| if count == 0 { "-".into() } else { count.to_string() }));
    let peaks = [(found.peak_vgprs, "v"), (found.peak_agprs, "a"), (found.peak_sgprs, "s")].into_iter();
    row.push(joined(peaks.filter(|&(count, _)| count > 0).map(|(count, file)| format!("{count}{file}")), " "));
    row
}

/// Its source, and its accesses as in `global load 4×16 B + 1×4 B`.
fn loop_notes(found: &Loop) -> Vec<String> {
    let mut notes = Vec::from_iter(source(&found.source));
    notes.extend(found.is_irreducible.then(|| "it has other entries too".to_owned()));
    for kind in found.accesses.chunk_by(|a, b| (a.class, a.operation) == (b.class, b.operation)) {
        let widths = kind.iter().rev().map(|it| match it.bytes {
            Some(bytes) => format!("{}×{bytes} B", it.count),
            None => format!("{} by descriptor", it.count),
        });
        notes.push(format!("{} {} {}", kind[0].class, kind[0].operation, joined(widths, " + ")));
    }
    notes
}

/// The innermost line and, if that was inlined, the kernel's own.
fn source(frames: &[Frame]) -> Option<String> {
    match frames {
        [] => None,
        [only] => Some(only.to_string()),
        [inner, .., outer] => Some(format!("{inner} via {outer}")),
    }
}

fn short_place(place: &Place) -> String {
    format!("{:#x}{}", place.address, source(&place.source).map(|it| format!(" ({it})")).unwrap_or_default())
}

fn place(place: &Place) -> String {
    short_place(place) + &place.loop_header.map(|header| format!(" in loop {header:#x}")).unwrap_or_default()
}
