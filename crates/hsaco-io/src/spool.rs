//! Where data waits for long, so that memory does not grow with the input.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::{Mutex, PoisonError};

use crate::{Region, temporary};

const MOST_IN_MEMORY: u64 = 16 << 20;

#[derive(Debug, Default)]
pub struct Spool(Mutex<Contents>);

#[derive(Debug, Default)]
struct Contents {
    size: u64,
    /// One unnamed file for everything, to write and to read: a file each would run out of descriptors.
    spill: Option<(File, Region)>,
}

impl Spool {
    /// The same bytes, in a place where they can be held for long.
    pub fn keep(&self, data: Region) -> io::Result<Region> {
        let mut contents = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        contents.size += data.size();
        if contents.size <= MOST_IN_MEMORY {
            return Ok(Region::from(data.load()?.to_vec()).expanded_like(&data));
        }
        let (file, whole) = match &mut contents.spill {
            Some(spill) => spill,
            none => {
                let file = temporary::file()?;
                let whole = Region::of_own_file(file.try_clone()?, u64::MAX);
                none.insert((file, whole))
            }
        };
        let offset = file.seek(io::SeekFrom::End(0))?;
        file.write_all(&data.load()?).map_err(temporary::in_folder)?;
        data.verify()?;
        Ok(whole.window(offset, data.size()).expanded_like(&data))
    }

    /// The same, but bytes that are in a file already stay there.
    pub fn keep_out_of_memory(&self, data: Region) -> io::Result<Region> {
        if data.is_in_memory() { self.keep(data) } else { Ok(data) }
    }
}
