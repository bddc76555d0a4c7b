//! A range of bytes in a file or in memory, read no further than it is asked for.
//!
//! Touching one byte of a mapped file can make 2 MiB resident, so headers are read with `pread`, and a map lasts
//! only as long as its [`Loaded`].

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;

use memmap2::{Mmap, MmapOptions};

use super::{Fault, invalid, limits};
use crate::object::{Encoding, Fields};

/// Unpacked data larger than this goes to an unnamed temporary file.
const MOST_IN_MEMORY: u64 = 48 << 20;
/// Below this size, reading is cheaper than mapping.
const LEAST_MAPPED: u64 = 32 << 10;
const COPIED_AT_ONCE: u64 = 8 << 20;

#[derive(Clone, Debug)]
enum Store {
    File(Arc<File>),
    Memory(Arc<Vec<u8>>),
}

/// Cheap to clone and to slice.
#[derive(Clone, Debug)]
pub struct Region {
    store: Store,
    start: u64,
    size: u64,
    /// How many times larger it is than the compressed bytes on disk that it came from.
    expansion: f64,
}

impl From<Vec<u8>> for Region {
    fn from(bytes: Vec<u8>) -> Self {
        Self { start: 0, size: bytes.len() as u64, store: Store::Memory(bytes.into()), expansion: 1.0 }
    }
}

impl Region {
    /// A whole file; `-` is standard input.
    pub fn open(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Self::collect(io::stdin().lock(), 0);
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_file() { Ok(Self::of_file(file, metadata.len())) } else { Self::collect(file, 0) }
    }

    pub(super) fn of_file(file: File, size: u64) -> Self {
        Self { store: Store::File(file.into()), start: 0, size, expansion: 1.0 }
    }

    /// All that `reader` yields. The expected size is a hint, which cannot cause a large allocation.
    pub(super) fn collect(mut reader: impl Read, expected_size: u64) -> io::Result<Self> {
        let mut start = Vec::new();
        if expected_size < MOST_IN_MEMORY {
            start.reserve(expected_size as usize);
            if (reader.by_ref().take(MOST_IN_MEMORY).read_to_end(&mut start)? as u64) < MOST_IN_MEMORY {
                return Ok(start.into());
            }
        }
        let mut spill = io::BufWriter::with_capacity(1 << 20, tempfile::tempfile()?);
        let size = io::copy(&mut start.chain(reader), &mut spill)?;
        Ok(Self::of_file(spill.into_inner()?, size))
    }

    /// What this compressed data claims to hold: `size` bytes, which `reader` decompresses.
    pub(super) fn unpack(&self, reader: impl Read, size: u64) -> Result<Self, Fault> {
        let expansion = limits::expansion(self.expansion, self.size, size)?;
        let unpacked = Self::collect(reader.take(size + 1), size)?;
        if unpacked.size != size {
            return Err(invalid!("it does not have the {size} bytes that it claims"));
        }
        Ok(Self { expansion, ..unpacked })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The `size` bytes at `offset`. `what` names them if they are not all there.
    pub fn slice(&self, offset: u64, size: u64, what: impl Display) -> Result<Self, Fault> {
        if offset.checked_add(size).is_none_or(|end| end > self.size) {
            return Err(Fault::Cut { what: what.to_string(), offset, size, available: self.size });
        }
        Ok(self.window(offset, size))
    }

    /// As many of the `size` bytes at `offset` as there are.
    pub fn window(&self, offset: u64, size: u64) -> Self {
        let offset = offset.min(self.size);
        Self { store: self.store.clone(), start: self.start + offset, size: size.min(self.size - offset), ..*self }
    }

    /// Everything from `offset` on.
    pub fn rest(&self, offset: u64) -> Self {
        self.window(offset, u64::MAX)
    }

    pub(super) fn cursor(&self) -> Cursor {
        Cursor { whole: self.clone(), position: 0 }
    }

    /// The bytes, in memory.
    pub fn load(&self) -> io::Result<Loaded> {
        let size = usize::try_from(self.size).map_err(|_| io::ErrorKind::FileTooLarge)?;
        Ok(Loaded(match &self.store {
            Store::Memory(bytes) => Bytes::Shared(bytes.clone(), self.start as usize..self.start as usize + size),
            Store::File(..) if self.size < LEAST_MAPPED => {
                let mut bytes = vec![0; size];
                self.clone().read_exact(&mut bytes)?;
                Bytes::Read(bytes)
            }
            Store::File(file) => {
                // SAFETY: the map is read-only, and hsaco replaces files by renaming, never in place.
                // Another process that truncates the file meanwhile ends this one, as with any linker.
                #[allow(unsafe_code)]
                let map = unsafe { MmapOptions::new().offset(self.start).len(size).map(&**file) }?;
                Bytes::Mapped(map)
            }
        }))
    }

    /// Appends the bytes to a file. From one file to another, the kernel copies them.
    pub fn copy_to(&self, out: &mut File) -> io::Result<()> {
        let mut left = self.clone();
        // `io::copy` would do this too, but from the file's position, which threads cannot share.
        #[cfg(target_os = "linux")]
        if let Store::File(file) = &self.store {
            let mut at = self.start;
            while left.size > 0
                && let Ok(copied @ 1..) =
                    rustix::fs::copy_file_range(file, Some(&mut at), &*out, None, left.size as usize)
            {
                left = left.rest(copied as u64);
            }
        }
        // What the kernel refused, as it does between file systems.
        let mut pieces = (0..left.size).step_by(COPIED_AT_ONCE as usize);
        pieces.try_for_each(|offset| out.write_all(&left.window(offset, COPIED_AT_ONCE).load()?))
    }
}

/// Reading shrinks the region from its start.
impl Read for Region {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.size.min(buffer.len() as u64) as usize;
        let count = match &self.store {
            Store::Memory(bytes) => (&bytes[self.start as usize..]).read(&mut buffer[..wanted])?,
            #[cfg(unix)]
            Store::File(file) => std::os::unix::fs::FileExt::read_at(&**file, &mut buffer[..wanted], self.start)?,
            #[cfg(windows)]
            Store::File(file) => std::os::windows::fs::FileExt::seek_read(&**file, &mut buffer[..wanted], self.start)?,
        };
        self.start += count as u64;
        self.size -= count as u64;
        Ok(count)
    }
}

/// A [`Region`]'s bytes.
#[derive(Debug)]
pub struct Loaded(Bytes);

#[derive(Debug)]
enum Bytes {
    Mapped(Mmap),
    Read(Vec<u8>),
    Shared(Arc<Vec<u8>>, Range<usize>),
}

impl Loaded {
    /// Reads little-endian fields from the start.
    pub(super) fn fields(&self) -> Fields<'_> {
        Encoding::AMDGCN.fields(self)
    }
}

impl Deref for Loaded {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Bytes::Mapped(map) => map,
            Bytes::Read(bytes) => bytes,
            Bytes::Shared(bytes, range) => &bytes[range.clone()],
        }
    }
}

/// Reads and seeks in a [`Region`].
pub(super) struct Cursor {
    whole: Region,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.whole.rest(self.position).read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl io::Seek for Cursor {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.position = match to {
            io::SeekFrom::Start(position) => position,
            io::SeekFrom::End(distance) => self.whole.size.saturating_add_signed(distance),
            io::SeekFrom::Current(distance) => self.position.saturating_add_signed(distance),
        };
        Ok(self.position)
    }
}
