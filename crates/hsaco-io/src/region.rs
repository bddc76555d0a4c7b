//! A range of bytes in a file or in memory, read no further than it is asked for.
//!
//! Touching one byte of a mapped file can make 2 MiB resident, so headers are read with `pread`, and a map lasts
//! only as long as its [`Loaded`], unless the region is [mapped once](Region::mapped_once).
//!
//! Another process may change a file meanwhile. Whoever reads a region calls [`Region::verify`] before trusting the
//! result, or reads through [`Region::with_bytes`].

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;

use crate::input::OpenFile;
use crate::mapping::Mapping;
use crate::{Fault, Kind, cancel, expansion, invalid, temporary};

/// Unpacked data larger than this goes to an unnamed temporary file.
const MOST_IN_MEMORY: u64 = 48 << 20;
/// Below this size, reading is cheaper than mapping.
const LEAST_MAPPED: u64 = 32 << 10;
/// All that has been touched of a shared map stays resident as long as any of it is in use.
const LARGEST_SHARED_MAP: u64 = 16 << 20;
const COPIED_AT_ONCE: usize = 256 << 10;
/// The kernel copies no more in one call, so that the work can be cancelled.
#[cfg(target_os = "linux")]
const KERNEL_STEP: u64 = 64 << 20;

#[derive(Clone, Debug)]
enum Store {
    /// With a map that covers the region, if its parts share one.
    File(Arc<OpenFile>, Option<Arc<Mapping>>),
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
        // A file in /proc claims to be empty.
        if !metadata.is_file() || metadata.len() == 0 {
            return Self::collect(file, 0);
        }
        Ok(Self::in_file(OpenFile::input(file, &metadata), metadata.len()))
    }

    /// The first `size` bytes of a file that this process has written.
    pub fn of_own_file(file: File, size: u64) -> Self {
        Self::in_file(OpenFile::own(file), size)
    }

    fn in_file(file: OpenFile, size: u64) -> Self {
        Self { store: Store::File(file.into(), None), start: 0, size, expansion: 1.0 }
    }

    /// All that `reader` yields. The expected size is a hint, which cannot cause a large allocation.
    pub fn collect(mut reader: impl Read, expected_size: u64) -> io::Result<Self> {
        let mut start = Vec::new();
        if expected_size < MOST_IN_MEMORY {
            start.reserve(expected_size as usize);
            if (reader.by_ref().take(MOST_IN_MEMORY).read_to_end(&mut start)? as u64) < MOST_IN_MEMORY {
                return Ok(start.into());
            }
        }
        let (mut reader, mut file, mut size) = (start.chain(reader), temporary::file()?, 0);
        let mut buffer = Vec::with_capacity(COPIED_AT_ONCE);
        // Not `io::copy`, whose error does not tell the reader's fault from the folder's.
        while reader.by_ref().take(COPIED_AT_ONCE as u64).read_to_end(&mut buffer)? > 0 {
            file.write_all(&buffer).map_err(temporary::in_folder)?;
            size += buffer.len() as u64;
            buffer.clear();
        }
        Ok(Self::of_own_file(file, size))
    }

    /// What this compressed data claims to hold: `size` bytes, which `reader` decompresses.
    pub fn unpack(&self, reader: impl Read, size: u64) -> Result<Self, Fault> {
        self.unpack_part(reader, 0, size)
    }

    /// The same for one file of a compressed archive, which starts at `offset` in all that this data holds.
    pub fn unpack_part(&self, reader: impl Read, offset: u64, size: u64) -> Result<Self, Fault> {
        expansion::check_size(size)?;
        let expansion = expansion::checked(self.expansion, self.size, offset.saturating_add(size))?;
        let unpacked = Self::collect(reader.take(size + 1), size)?;
        if unpacked.size != size {
            return Err(invalid!("it does not have the {size} bytes that it claims"));
        }
        Ok(Self { expansion, ..unpacked })
    }

    /// What this compressed data holds, where its format does not tell the size.
    pub fn unpack_all(&self, reader: impl Read) -> Result<Self, Fault> {
        let unpacked = Self::collect(self.within_limits(reader).take(expansion::UNPACKED_SIZE + 1), 0)?;
        expansion::check_size(unpacked.size)?;
        Ok(Self { expansion: expansion::checked(self.expansion, self.size, unpacked.size)?, ..unpacked })
    }

    /// `reader`, which decompresses this data, but with an error where that expands too far.
    pub fn within_limits<R: Read>(&self, reader: R) -> impl Read + use<R> {
        expansion::Limited { reader, outer: self.expansion, packed_size: self.size, position: 0 }
    }

    /// For a copy of `original`, which counts towards the limits as that does.
    pub(crate) fn expanded_like(self, original: &Self) -> Self {
        Self { expansion: original.expansion, ..self }
    }

    pub(crate) fn is_in_memory(&self) -> bool {
        matches!(self.store, Store::Memory(_))
    }

    /// What its first bytes show it to be.
    pub fn kind(&self) -> io::Result<Kind> {
        Ok(Kind::of(&self.window(0, Kind::START_SIZE).load()?))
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

    pub fn cursor(&self) -> Cursor {
        Cursor { whole: self.clone(), position: 0 }
    }

    /// For a region whose parts are all about to be loaded. They then share a map, because the end of each map
    /// interrupts every core that the process runs on.
    #[must_use]
    pub fn mapped_once(mut self) -> Self {
        if let Store::File(file, shared @ None) = &mut self.store
            && (LEAST_MAPPED..=LARGEST_SHARED_MAP).contains(&self.size)
            && let Ok(mapping) = Mapping::new(file, self.start, self.size as usize)
        {
            *shared = mapping.map(Arc::new);
        }
        self
    }

    /// The bytes, in memory.
    pub fn load(&self) -> io::Result<Loaded> {
        cancel::point();
        let (start, size) = (self.start, usize::try_from(self.size).map_err(|_| io::ErrorKind::FileTooLarge)?);
        let bytes = match &self.store {
            Store::Memory(bytes) => Bytes::Shared(bytes.clone(), start as usize..start as usize + size),
            Store::File(..) if self.size < LEAST_MAPPED => Bytes::Read(self.read_all()?),
            Store::File(file, Some(shared)) => {
                Bytes::Mapped { mapping: shared.clone(), file: file.clone(), start, size }
            }
            Store::File(file, None) => match Mapping::new(file, start, size)? {
                Some(mapping) => Bytes::Mapped { mapping: mapping.into(), file: file.clone(), start, size },
                None => Bytes::Read(self.read_all()?),
            },
        };
        Ok(Loaded(bytes))
    }

    fn read_all(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.size as usize];
        self.clone().read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// What `work` makes of the bytes, unless the file has changed under it.
    pub fn with_bytes<T>(&self, work: impl FnOnce(&[u8]) -> T) -> io::Result<T> {
        let result = work(&self.load()?);
        self.verify()?;
        Ok(result)
    }

    /// Checks that all that has been read from its file so far was the file as it was opened.
    pub fn verify(&self) -> io::Result<()> {
        if let Store::File(file, _) = &self.store { file.verify() } else { Ok(()) }
    }

    /// Appends the bytes to a file. From one file to another, the kernel copies them.
    pub fn copy_to(&self, out: &mut File) -> io::Result<()> {
        #[cfg_attr(not(target_os = "linux"), allow(unused_mut))]
        let mut left = self.clone();
        // `io::copy` would do this too, but from the file's position, which threads cannot share.
        #[cfg(target_os = "linux")]
        if let Store::File(file, _) = &self.store {
            reserve(out, self.size);
            let mut at = self.start;
            while left.size > 0
                && let Ok(copied @ 1..) = rustix::fs::copy_file_range(
                    &file.file,
                    Some(&mut at),
                    &*out,
                    None,
                    left.size.min(KERNEL_STEP) as usize,
                )
            {
                cancel::point();
                left = left.rest(copied as u64);
            }
        }
        // What the kernel refused, as it does between file systems.
        if let Store::Memory(_) = &self.store {
            return out.write_all(&left.load()?);
        }
        let capacity = left.size.min(COPIED_AT_ONCE as u64) as usize;
        io::copy(&mut BufReader::with_capacity(capacity, left), out).map(drop)
    }
}

/// ext4 copies an eighth faster into blocks that it has set aside. Other file systems would share or compress less.
#[cfg(target_os = "linux")]
fn reserve(out: &mut File, size: u64) {
    use std::io::Seek;

    use rustix::fs::{FallocateFlags, fallocate, fstatfs};
    if size >= COPIED_AT_ONCE as u64
        && fstatfs(&*out).is_ok_and(|system| system.f_type == libc::EXT4_SUPER_MAGIC as rustix::fs::FsWord)
        && let Ok(position) = out.stream_position()
    {
        // If there is no room, the copy says so.
        let _ = fallocate(&*out, FallocateFlags::KEEP_SIZE, position, size);
    }
}

/// Reading shrinks the region from its start.
impl Read for Region {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        cancel::point();
        let wanted = self.size.min(buffer.len() as u64) as usize;
        let count = match &self.store {
            Store::Memory(bytes) => (&bytes[self.start as usize..]).read(&mut buffer[..wanted])?,
            Store::File(file, _) => file.read_at(&mut buffer[..wanted], self.start)?,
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
    Mapped { mapping: Arc<Mapping>, file: Arc<OpenFile>, start: u64, size: usize },
    Read(Vec<u8>),
    Shared(Arc<Vec<u8>>, Range<usize>),
}

impl From<Vec<u8>> for Loaded {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Bytes::Read(bytes))
    }
}

impl Loaded {
    /// A whole file; `-` is standard input.
    pub fn open(path: &Path) -> io::Result<Self> {
        Region::open(path)?.load()
    }

    /// Checks that these bytes have been the file's all along.
    pub fn verify(&self) -> io::Result<()> {
        if let Bytes::Mapped { file, .. } = &self.0 { file.verify() } else { Ok(()) }
    }
}

impl Deref for Loaded {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Bytes::Mapped { mapping, start, size, .. } => mapping.part(*start, *size),
            Bytes::Read(bytes) => bytes,
            Bytes::Shared(bytes, range) => &bytes[range.clone()],
        }
    }
}

/// Reads and seeks in a [`Region`].
pub struct Cursor {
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

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// A region of a file that is large enough to be mapped, and the file.
    fn large() -> (Region, tempfile::NamedTempFile) {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&[7; 100_000]).unwrap();
        (Region::open(file.path()).unwrap(), file)
    }

    fn sum(bytes: &[u8]) -> u64 {
        bytes.iter().map(|&byte| u64::from(byte)).sum()
    }

    #[test]
    fn a_file_that_is_cut_while_it_is_mapped_is_an_error() {
        assert_eq!(large().0.with_bytes(sum).unwrap(), 700_000);
        // The last leaves every page in the file, so it raises no signal.
        for left in [0, 50_000, 99_999] {
            let (region, file) = large();
            let outcome = region.rest(5).with_bytes(|bytes| {
                file.as_file().set_len(left).unwrap();
                sum(bytes)
            });
            assert!(outcome.unwrap_err().to_string().contains("cut short"), "{left}");
            assert!(region.copy_to(&mut tempfile::tempfile().unwrap()).is_err(), "{left}");
        }
    }

    #[test]
    fn parts_of_one_map_have_their_own_bytes_and_share_its_loss() {
        let (mut file, bytes) =
            (tempfile::NamedTempFile::new().unwrap(), Vec::from_iter((0..=250).cycle().take(200_000)));
        file.write_all(&bytes).unwrap();
        let region = Region::open(file.path()).unwrap().rest(5_000).mapped_once();
        let [first, last] = [region.window(3, 40_000), region.rest(100_000)].map(|part| part.load().unwrap());
        drop(region);
        assert!(*first == bytes[5_003..45_003] && *last == bytes[105_000..]);
        assert_eq!(last.as_ptr().addr() - first.as_ptr().addr(), 99_997);
        file.as_file().set_len(50_000).unwrap();
        assert_eq!(sum(&last), 0);
        assert!(first.verify().is_err());
    }

    #[test]
    fn lost_pages_are_an_error_even_if_the_file_looks_as_it_did() {
        let (region, file) = large();
        let (bytes, modified) = (region.load().unwrap(), file.as_file().metadata().unwrap().modified().unwrap());
        file.as_file().set_len(0).unwrap();
        assert_eq!(sum(&bytes), 0);
        file.as_file().set_len(100_000).unwrap();
        file.as_file().set_modified(modified).unwrap();
        assert!(bytes.verify().is_err());
    }
}
