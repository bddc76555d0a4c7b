//! The unified diff of two listings.

use foldhash::HashMap;
use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

use super::listing::Line;

/// How many equal lines are shown around a difference.
const CONTEXT: u32 = 3;

pub fn unified(old: &[Line], new: &[Line]) -> Vec<String> {
    let renumbered = new_labels(old, new);
    let old: Vec<String> = old.iter().map(|line| render(line, |label| label)).collect();
    let new: Vec<String> = new.iter().map(|line| render(line, |label| renumbered[&label])).collect();
    let hunks: Vec<Hunk> = compute(old.iter().map(String::as_str), new.iter().map(String::as_str)).hunks().collect();
    let mut lines = Vec::new();
    for near in hunks.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT) {
        let (first, last) = (&near[0], &near[near.len() - 1]);
        let (lead, trail) = (CONTEXT.min(first.before.start), CONTEXT.min(old.len() as u32 - last.before.end));
        let span = |start: u32, end: u32| format!("{},{}", start - lead + 1, end + trail - (start - lead));
        lines.push(format!(
            "@@ -{} +{} @@",
            span(first.before.start, last.before.end),
            span(first.after.start, last.after.end)
        ));
        let mut add = |mark: char, side: &[String], start: u32, end: u32| {
            lines.extend(side[start as usize..end as usize].iter().map(|line| format!("{mark}{line}")));
        };
        let mut shown = first.before.start - lead;
        for Hunk { before, after } in near {
            add(' ', &old, shown, before.start);
            add('-', &old, before.start, before.end);
            add('+', &new, after.start, after.end);
            shown = before.end;
        }
        add(' ', &old, shown, shown + trail);
    }
    lines
}

fn compute<'a>(old: impl Iterator<Item = &'a str>, new: impl Iterator<Item = &'a str>) -> Diff {
    let mut input = InternedInput::default();
    input.update_before(old);
    input.update_after(new);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    diff
}

/// A number for each new label: that of the old label in its place, else an unused one. So a label that was added
/// does not make every later branch differ.
fn new_labels(old: &[Line], new: &[Line]) -> HashMap<usize, usize> {
    let diff = compute(old.iter().map(|line| &*line.text), new.iter().map(|line| &*line.text));
    let kept_old = old.iter().zip(0..).filter(|&(_, index)| !diff.is_removed(index));
    let kept_new = new.iter().zip(0..).filter(|&(_, index)| !diff.is_added(index));
    let definitions = kept_old.zip(kept_new).filter(|((old, _), _)| old.text.is_empty());
    let mut numbers: HashMap<_, _> = definitions.filter_map(|((old, _), (new, _))| new.label.zip(old.label)).collect();
    let mut unused = old.iter().filter_map(|line| line.label).max().map_or(0, |last| last + 1)..;
    for label in new.iter().filter_map(|line| line.label) {
        numbers.entry(label).or_insert_with(|| unused.next().unwrap_or_default());
    }
    numbers
}

fn render(line: &Line, number: impl Fn(usize) -> usize) -> String {
    match line.label.map(number) {
        Some(label) if line.text.is_empty() => format!(".L{label}:"),
        Some(label) => format!("  {}.L{label}{}", &line.text[..line.label_at], &line.text[line.label_at..]),
        None if line.text.ends_with(':') => line.text.clone(),
        None => format!("  {}", line.text),
    }
}
