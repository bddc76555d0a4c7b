//! The unified diff of two listings.

use std::ops::Range;

use foldhash::HashMap;
use imara_diff::Hunk;

use super::align;
use super::listing::Line;

/// How many equal lines are shown around a difference.
const CONTEXT: u32 = 3;

pub fn unified(old: &[Line], new: &[Line]) -> Vec<String> {
    let renumbered = new_labels(old, new);
    let old: Vec<String> = old.iter().map(|line| render(line, |label| label)).collect();
    let new: Vec<String> = new.iter().map(|line| render(line, |label| renumbered[&label])).collect();
    let hunks = align::hunks(old.iter().map(String::as_str), new.iter().map(String::as_str));
    let mut lines = Vec::new();
    for near in hunks.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT) {
        let (first, last) = (&near[0], &near[near.len() - 1]);
        let (lead, trail) = (CONTEXT.min(first.before.start), CONTEXT.min(old.len() as u32 - last.before.end));
        let old_span = span(first.before.start - lead..last.before.end + trail);
        let new_span = span(first.after.start - lead..last.after.end + trail);
        lines.push(format!("@@ -{old_span} +{new_span} @@"));
        let mut shown = first.before.start - lead;
        for Hunk { before, after } in near {
            lines.extend(marked(' ', &old, shown..before.start));
            lines.extend(marked('-', &old, before.clone()));
            lines.extend(marked('+', &new, after.clone()));
            shown = before.end;
        }
        lines.extend(marked(' ', &old, shown..shown + trail));
    }
    lines
}

/// As a hunk's header gives it: the first line, from 1, and the count.
fn span(lines: Range<u32>) -> String {
    format!("{},{}", lines.start + 1, lines.len())
}

fn marked(mark: char, side: &[String], lines: Range<u32>) -> impl Iterator<Item = String> {
    side[lines.start as usize..lines.end as usize].iter().map(move |line| format!("{mark}{line}"))
}

/// A number for each new label: that of the old label in its place, else an unused one. So a label that was added
/// does not make every later branch differ.
fn new_labels(old: &[Line], new: &[Line]) -> HashMap<usize, usize> {
    let mut numbers = HashMap::default();
    if new.iter().all(|line| line.label.is_none()) {
        return numbers;
    }
    let hunks = align::hunks(old.iter().map(|line| &*line.text), new.iter().map(|line| &*line.text));
    let end = Hunk { before: old.len() as u32..old.len() as u32, after: 0..0 };
    let (mut old_at, mut new_at) = (0, 0);
    for Hunk { before, after } in hunks.into_iter().chain([end]) {
        let kept = old[old_at..before.start as usize].iter().zip(&new[new_at..]);
        numbers.extend(kept.filter(|(old, _)| old.text.is_empty()).filter_map(|(old, new)| new.label.zip(old.label)));
        (old_at, new_at) = (before.end as usize, after.end as usize);
    }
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
