//! Which inlined calls each address lies in, by DWARF.

use std::ops::Range;

use gimli::{AttributeValue, DebuggingInformationEntry, UnitRef, constants};

use crate::lines::{Reader, Result};

/// How many references are followed from a call to the name of its function.
const MOST_HOPS: usize = 4;

/// One call that was inlined.
#[derive(Debug)]
pub struct InlinedCall {
    /// The name of the function that was called.
    pub callee: Option<String>,
    /// The number of the file in the unit's line table, and the line.
    pub file: usize,
    pub line: u64,
    /// The call that this one lies in.
    pub outer: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Inlining {
    pub calls: Vec<InlinedCall>,
    ranges: Vec<(Range<u64>, usize)>,
    /// From each of these addresses on, the innermost call is another.
    changes: Vec<(u64, Option<usize>)>,
}

impl Inlining {
    /// `file_number` gives the number by which a call's file is kept.
    pub fn add_unit(
        &mut self,
        unit: UnitRef<Reader>,
        mut file_number: impl FnMut(u64) -> Result<Option<usize>>,
    ) -> Result<()> {
        let (mut entries, mut depth, mut open) = (unit.entries(), 0, Vec::<(isize, usize)>::new());
        while let Some((change, entry)) = entries.next_dfs()? {
            depth += change;
            open.truncate(open.partition_point(|&(outer, _)| outer < depth));
            if entry.tag() != constants::DW_TAG_inlined_subroutine {
                continue;
            }
            let Some(AttributeValue::FileIndex(index)) = entry.attr_value(constants::DW_AT_call_file)? else {
                continue;
            };
            let Some(file) = file_number(index)? else { continue };
            let line = entry.attr_value(constants::DW_AT_call_line)?.and_then(|line| line.udata_value());
            let mut ranges = unit.die_ranges(entry)?;
            while let Some(range) = ranges.next()? {
                self.ranges.push((range.begin..range.end, self.calls.len()));
            }
            let outer = open.last().map(|&(_, call)| call);
            open.push((depth, self.calls.len()));
            self.calls.push(InlinedCall { callee: name_of(unit, entry)?, file, line: line.unwrap_or(0), outer });
        }
        Ok(())
    }

    /// To be called after the last unit.
    pub fn finish(&mut self) {
        // An inner call has a higher number than the one around it.
        self.ranges.sort_by_key(|(range, call)| (range.start, *call));
        let mut open = Vec::<(u64, usize)>::new();
        for (range, call) in std::mem::take(&mut self.ranges).into_iter().chain([(u64::MAX..u64::MAX, 0)]) {
            while let Some((end, _)) = open.pop_if(|(end, _)| *end <= range.start) {
                let end = end.max(self.changes.last().map_or(0, |last| last.0));
                self.changes.push((end, open.last().map(|&(_, outer)| outer)));
            }
            if !range.is_empty() {
                self.changes.push((range.start, Some(call)));
                open.push((range.end, call));
            }
        }
    }

    /// The innermost call around an address.
    pub fn find(&self, address: u64) -> Option<&InlinedCall> {
        let &(_, call) = self.changes[..self.changes.partition_point(|change| change.0 <= address)].last()?;
        Some(&self.calls[call?])
    }
}

fn name_of<'a>(unit: UnitRef<Reader<'a>>, call: &DebuggingInformationEntry<Reader<'a>>) -> Result<Option<String>> {
    let mut next = call.attr_value(constants::DW_AT_abstract_origin)?;
    for _ in 0..MOST_HOPS {
        let Some(AttributeValue::UnitRef(offset)) = next else { break };
        let entry = unit.entry(offset)?;
        if let Some(name) = entry.attr_value(constants::DW_AT_name)? {
            return Ok(Some(unit.attr_string(name)?.to_string_lossy().into_owned()));
        }
        next =
            entry.attr_value(constants::DW_AT_specification)?.or(entry.attr_value(constants::DW_AT_abstract_origin)?);
    }
    Ok(None)
}
