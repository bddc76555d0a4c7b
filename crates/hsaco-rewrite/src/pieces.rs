//! A file that is described and not yet written, so that neither its size nor a dry run costs memory.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;

use hsaco_io::{Fault, Region, invalid};

/// Small enough to stay in the processor's cache.
const COMPARED_AT_ONCE: u64 = 128 << 10;
static ZEROS: [u8; 4096] = [0; 4096];

#[derive(Clone, Debug)]
enum Piece {
    Data(Region),
    Zeros(u64),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Pieces {
    list: Vec<Piece>,
    size: u64,
}

impl<T: Into<Region>> From<T> for Pieces {
    fn from(data: T) -> Self {
        let mut pieces = Self::default();
        pieces.push(data);
        pieces
    }
}

impl Pieces {
    pub fn zeros(count: u64) -> Self {
        let mut pieces = Self::default();
        pieces.pad_to(count);
        pieces
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn push(&mut self, data: impl Into<Region>) {
        let data = data.into();
        self.size += data.size();
        self.list.push(Piece::Data(data));
    }

    pub fn append(&mut self, other: Self) {
        self.size += other.size;
        self.list.extend(other.list);
    }

    /// Appends zeros until there are `size` bytes.
    pub fn pad_to(&mut self, size: u64) {
        if size > self.size {
            self.list.push(Piece::Zeros(size - self.size));
            self.size = size;
        }
    }

    pub fn write_to(&self, out: &mut File) -> io::Result<()> {
        for piece in &self.list {
            match piece {
                Piece::Data(data) => data.copy_to(out)?,
                Piece::Zeros(count) => {
                    for start in (0..*count).step_by(ZEROS.len()) {
                        out.write_all(&ZEROS[..(count - start).min(ZEROS.len() as u64) as usize])?;
                    }
                }
            }
        }
        Ok(())
    }

    /// The bytes in one piece.
    pub fn joined(&self) -> io::Result<Region> {
        Region::collect(self.reader(), self.size)
    }

    pub fn reader(&self) -> impl Read + use<> {
        Reader(self.list.iter().rev().cloned().collect())
    }
}

/// The pieces that are left, last first.
struct Reader(Vec<Piece>);

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(piece) = self.0.last_mut() {
            match piece {
                Piece::Data(data) if data.size() > 0 => return data.read(buffer),
                Piece::Zeros(left @ 1..) => {
                    let count = io::repeat(0).take(*left).read(buffer)?;
                    *left -= count as u64;
                    return Ok(count);
                }
                _ => drop(self.0.pop()),
            }
        }
        Ok(0)
    }
}

/// Changes to a file, each at its offset in the old one.
#[derive(Clone, Default)]
pub(crate) struct Splices(Vec<(u64, u64, Pieces)>);

impl Splices {
    /// Puts `new` in place of the `size` bytes at `offset`. Insertions at one offset keep their order.
    pub fn replace(&mut self, offset: u64, size: u64, new: Pieces) {
        self.0.push((offset, size, new));
    }

    pub fn overwrite(&mut self, offset: u64, bytes: impl Into<Vec<u8>>) {
        let new = Pieces::from(bytes.into());
        self.replace(offset, new.size(), new);
    }

    /// The `size` bytes at `offset` with the changes to them, which are then no longer made in the file.
    pub fn take_part(&mut self, old: &Region, offset: u64, size: u64) -> Result<Pieces, Fault> {
        let inside = self.0.extract_if(.., |&mut (start, ..)| (offset..offset + size).contains(&start));
        Self(inside.map(|(start, size, new)| (start - offset, size, new)).collect()).apply(&old.window(offset, size))
    }

    /// Whether a byte in `range` changes.
    pub fn touch(&self, range: Range<u64>) -> bool {
        self.0.iter().any(|&(offset, size, _)| overlap(&range, &(offset..offset + size)))
    }

    /// Where the byte at `place` in the old file will be.
    pub fn shifted(&self, place: u64) -> u64 {
        let before = self.0.iter().filter(|&&(offset, size, _)| offset + size <= place);
        before.fold(place, |place, (_, size, new)| (place + new.size()).saturating_sub(*size))
    }

    pub fn apply(mut self, old: &Region) -> Result<Pieces, Fault> {
        self.0.sort_by_key(|&(offset, size, _)| (offset, size > 0));
        let (mut file, mut at) = (Pieces::default(), 0);
        for (offset, size, new) in self.0 {
            old.slice(offset, size, "a part that must change")?;
            let between = offset.checked_sub(at).ok_or_else(|| invalid!("two of its parts overlap at {offset:#x}"))?;
            file.push(old.window(at, between));
            file.append(new);
            at = offset + size;
        }
        file.push(old.rest(at));
        Ok(file)
    }
}

pub(crate) fn overlap(left: &Range<u64>, right: &Range<u64>) -> bool {
    left.start.max(right.start) < left.end.min(right.end)
}

pub(crate) fn are_equal(left: &Region, right: &Region) -> io::Result<bool> {
    if left.size() != right.size() {
        return Ok(false);
    }
    let mut sides = [left, right].map(|side| (side.clone(), vec![0; side.size().min(COMPARED_AT_ONCE) as usize]));
    while let count @ 1.. = sides[0].0.size().min(COMPARED_AT_ONCE) as usize {
        for (side, buffer) in &mut sides {
            side.read_exact(&mut buffer[..count])?;
        }
        if sides[0].1[..count] != sides[1].1[..count] {
            return Ok(false);
        }
    }
    Ok(true)
}
