//! Program headers, whose fields default to what their sections need.

use std::collections::HashMap;
use std::ops::Range;

use hsaco_elf::Segment;

use super::Extent;
use crate::elf_names::{SEGMENT_FLAGS, SEGMENT_TYPES};
use crate::yaml::node::{Node, Result};

pub struct PlannedSegment<'a> {
    node: &'a Node<'a>,
    /// The places, among all parts, of those that it holds.
    pub parts: Range<usize>,
}

impl<'a> PlannedSegment<'a> {
    pub fn new(node: &'a Node<'a>, positions: &HashMap<&str, usize>) -> Result<Self> {
        let parts = match (node.get("FirstSec"), node.get("LastSec")) {
            (None, None) => 0..0,
            (Some(first), Some(last)) => {
                let (from, to) = (position(first, positions)?, position(last, positions)?);
                if to < from {
                    return Err(last.error("'LastSec' comes before 'FirstSec'"));
                }
                from..to + 1
            }
            _ => return Err(node.error("'FirstSec' and 'LastSec' go together")),
        };
        Ok(Self { node, parts })
    }

    /// `extents` tells where every part went.
    pub fn header(&self, extents: &[Extent]) -> Result<Segment> {
        let (node, extents) = (self.node, &extents[self.parts.clone()]);
        let offset = node.or("Offset", extents.first().map_or(0, |first| first.offset))?;
        if let Some(first) = extents.first().filter(|first| first.offset < offset) {
            return Err(node.error(format!("'Offset' is past the segment's first section, at {:#x}", first.offset)));
        }
        let (mut file_size, mut memory_size) = (0, 0);
        for part in extents {
            let start = part.offset.wrapping_sub(offset);
            let end = start.wrapping_add(part.size);
            file_size = if part.is_in_file { end } else { start };
            memory_size = end.max(memory_size);
        }
        let address = node.or("VAddr", 0)?;
        Ok(Segment {
            index: 0,
            kind: node.require("Type")?.named(&SEGMENT_TYPES)?,
            flags: node.get("Flags").map_or(Ok(0), |flags| flags.bits(&SEGMENT_FLAGS))?,
            offset,
            address,
            physical_address: node.or("PAddr", address)?,
            file_size: node.or("FileSize", file_size)?,
            memory_size: node.or("MemSize", memory_size)?,
            align: node.or("Align", extents.iter().map(|part| part.align).fold(1, u64::max))?,
        })
    }
}

/// The place, among all parts, of the one that `part` names.
fn position(part: &Node, positions: &HashMap<&str, usize>) -> Result<usize> {
    let name = part.text()?;
    positions.get(name).copied().ok_or_else(|| part.error(format!("unknown section or fill: '{name}'")))
}
