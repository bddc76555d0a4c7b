//! Which lines two listings have in common, in time that is about linear in their length.
//!
//! Myers' algorithm is quadratic on long listings that have little in common. So these are first cut at runs of lines
//! that occur once on each side, and what is still long is cut evenly.

use std::ops::Range;

use foldhash::HashMap;
use imara_diff::{Algorithm, Diff, Hunk, InternedInput, Interner, Token};

/// The most lines of a side that Myers' algorithm gets at once.
const WINDOW: usize = 1024;
/// Single instructions repeat too often to mark a place.
const ANCHOR_LINES: usize = 4;

/// The hunks that turn `old` into `new`, in order.
pub fn hunks<'a>(old: impl Iterator<Item = &'a str>, new: impl Iterator<Item = &'a str>) -> Vec<Hunk> {
    let mut input = InternedInput::default();
    input.update_before(old);
    input.update_after(new);
    let (old, new) = (&input.before[..], &input.after[..]);
    let mut cuts = if old.len().max(new.len()) > WINDOW { anchors(old, new) } else { Vec::new() };
    cuts.push((old.len(), new.len()));
    let (mut hunks, mut from) = (Vec::new(), (0, 0));
    for to in cuts {
        add_hunks(old, new, from.0..to.0, from.1..to.1, &mut hunks);
        from = to;
    }
    hunks
}

/// Places at which both sides have the same unique run: the most that are in the same order on both.
fn anchors(old: &[Token], new: &[Token]) -> Vec<(usize, usize)> {
    // For each run and side, how often it occurs and where it last did.
    let mut runs = HashMap::<&[Token], [(u32, usize); 2]>::default();
    for (side, lines) in [old, new].into_iter().enumerate() {
        for (start, run) in lines.windows(ANCHOR_LINES).enumerate() {
            let seen = &mut runs.entry(run).or_default()[side];
            *seen = (seen.0 + 1, start);
        }
    }
    let mut unique: Vec<_> =
        runs.into_values().filter(|[old, new]| (old.0, new.0) == (1, 1)).map(|[old, new]| (old.1, new.1)).collect();
    unique.sort_unstable();
    longest_rising(&unique)
}

/// The longest subsequence in which the second numbers rise.
fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    // For each length, the pair that ends the subsequence of that length with the lowest end.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::with_capacity(pairs.len()));
    for (index, &(_, value)) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].1 < value);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        if length == ends.len() { ends.push(index) } else { ends[length] = index }
    }
    let mut chain: Vec<_> =
        std::iter::successors(ends.last().copied(), |&at| previous[at]).map(|at| pairs[at]).collect();
    chain.reverse();
    chain
}

/// Goes through the ranges a window at a time. A window's end may cut a hunk short, so the next starts after its last
/// common line, if that is far enough in.
fn add_hunks(old: &[Token], new: &[Token], mut before: Range<usize>, mut after: Range<usize>, hunks: &mut Vec<Hunk>) {
    loop {
        let same = old[before.clone()].iter().zip(&new[after.clone()]).take_while(|(old, new)| old == new).count();
        (before.start, after.start) = (before.start + same, after.start + same);
        if before.is_empty() && after.is_empty() {
            return;
        }
        let mut sizes = (before.len().min(WINDOW), after.len().min(WINDOW));
        let mut found = myers(&old[before.start..][..sizes.0], &new[after.start..][..sizes.1]);
        if sizes != (before.len(), after.len())
            && let Some(last) = found.pop_if(|last| (last.before.start + last.after.start) as usize >= WINDOW / 2)
        {
            sizes = (last.before.start as usize, last.after.start as usize);
        }
        for hunk in found {
            push_joined(
                Hunk { before: shifted(hunk.before, before.start), after: shifted(hunk.after, after.start) },
                hunks,
            );
        }
        (before.start, after.start) = (before.start + sizes.0, after.start + sizes.1);
    }
}

fn myers(old: &[Token], new: &[Token]) -> Vec<Hunk> {
    // Numbered anew, because the library's tables are as long as the highest number.
    let mut input = InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(old.len()) };
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    diff.hunks().collect()
}

fn shifted(range: Range<u32>, by: usize) -> Range<u32> {
    range.start + by as u32..range.end + by as u32
}

fn push_joined(hunk: Hunk, hunks: &mut Vec<Hunk>) {
    match hunks.last_mut() {
        Some(last) if last.before.end == hunk.before.start => {
            (last.before.end, last.after.end) = (hunk.before.end, hunk.after.end);
        }
        _ => hunks.push(hunk),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that the hunks turn one side into the other, and counts their lines.
    fn changed_lines(old: &[String], new: &[String]) -> usize {
        let hunks = hunks(old.iter().map(String::as_str), new.iter().map(String::as_str));
        let mut patched = old.to_vec();
        for Hunk { before, after } in hunks.iter().rev() {
            let added = new[after.start as usize..after.end as usize].iter().cloned();
            patched.splice(before.start as usize..before.end as usize, added);
        }
        assert!(patched == new);
        hunks.iter().map(|hunk| hunk.before.len() + hunk.after.len()).sum()
    }

    fn noise(mut seed: u64, kinds: u64, count: usize) -> Vec<String> {
        let mut lines = Vec::new();
        for _ in 0..count {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            lines.push(((seed >> 33) % kinds).to_string());
        }
        lines
    }

    #[test]
    fn an_insertion_longer_than_a_window_is_all_that_differs() {
        let (old, mut new) = (noise(1, 200, 5000), noise(1, 200, 5000));
        new.splice(700..700, noise(2, 200, 3000));
        new.remove(7000);
        assert_eq!(changed_lines(&old, &new), 3001);
    }

    #[test]
    fn listings_without_anchors_are_still_aligned() {
        let old: Vec<_> = (0..5000).map(|line| (line % 7).to_string()).collect();
        let mut new = old.clone();
        for at in [4000, 2500, 10] {
            new.insert(at, "new".into());
        }
        assert_eq!(changed_lines(&old, &new), 3);
        assert!(changed_lines(&noise(1, 3, 3000), &noise(2, 3, 2500)) < 2500);
    }
}
