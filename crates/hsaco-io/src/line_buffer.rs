//! Room to compose short lines in, with copies of a fixed size and no test of capacity for each.

/// More than any line needs.
pub type LineRoom = [u8; 512];

/// So little that it stays in the processor's nearest cache.
const CAPACITY: usize = 4096;

pub struct LineBuffer {
    bytes: Box<[u8; CAPACITY + size_of::<LineRoom>()]>,
    used: usize,
}

impl Default for LineBuffer {
    fn default() -> Self {
        Self { bytes: Box::new([0; CAPACITY + size_of::<LineRoom>()]), used: 0 }
    }
}

impl LineBuffer {
    /// Where the next line goes. It holds old text. Earlier lines move to `out` if they are in the way.
    #[inline(always)]
    pub fn room(&mut self, out: &mut Vec<u8>) -> &mut LineRoom {
        if self.used >= CAPACITY {
            self.flush(out);
        }
        self.bytes[self.used % CAPACITY..].first_chunk_mut().expect("a line fits after the capacity")
    }

    /// Keeps the first bytes of the room.
    #[inline(always)]
    pub fn keep(&mut self, length: usize) {
        self.used += length;
    }

    /// Where in `out` the next line will start.
    #[inline(always)]
    pub fn position(&self, out: &[u8]) -> usize {
        out.len() + self.used
    }

    pub fn flush(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.bytes[..self.used]);
        self.used = 0;
    }
}

/// The `N` bytes of a room from `start` on.
#[inline(always)]
pub fn part_of<const N: usize>(room: &mut LineRoom, start: usize) -> &mut [u8; N] {
    room[start..].first_chunk_mut().expect("no line is so long")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_come_out_whole_and_in_order() {
        let (mut lines, mut out, mut expected) = (LineBuffer::default(), Vec::new(), Vec::new());
        for number in 0..500 {
            assert_eq!(lines.position(&out), expected.len());
            lines.room(&mut out).fill(number as u8);
            lines.keep(number);
            expected.resize(expected.len() + number, number as u8);
        }
        lines.flush(&mut out);
        assert!(out == expected);
    }
}
