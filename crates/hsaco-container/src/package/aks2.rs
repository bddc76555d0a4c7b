//! AOTriton's archives (`AKS2`): a short header, then a directory and the code objects in one xz stream.

use hsaco_io::{Fault, Region};

use super::codec;
use crate::archive::Member;
use crate::{Origin, fields, limits};

const HEADER_SIZE: u64 = 16;
/// The part of a directory entry that comes before its name.
const ENTRY_SIZE: u64 = 20;
const DIRECTORY: &str = "the AKS2 archive's directory";

pub(super) fn members(origin: &Origin, file: &Region) -> Result<Vec<Member>, Fault> {
    let header = file.slice(0, HEADER_SIZE, "the AKS2 archive's header")?.rest(4).load()?;
    let mut header = fields(&header);
    let (size, count, directory_size) = (header.u32(), header.u32(), header.u32());
    let packed = file.rest(HEADER_SIZE);
    let body = packed.unpack(codec::whole(&packed)?, size.into());
    let body = body.map_err(|fault| fault.while_unpacking("the AKS2 archive"))?;
    let (directory, objects) = (body.slice(0, directory_size.into(), DIRECTORY)?, body.rest(directory_size.into()));
    let (mut members, mut at) = (Vec::new(), 0);
    for _ in 0..count {
        // It starts with the kernel's LDS and threads.
        let entry = directory.slice(at, ENTRY_SIZE, DIRECTORY)?.rest(8).load()?;
        let mut entry = fields(&entry);
        let (offset, size, name_size) = (entry.u32().into(), entry.u32().into(), entry.u32().into());
        limits::check_name_size(name_size)?;
        let name = directory.slice(at + ENTRY_SIZE, name_size, DIRECTORY)?.load()?;
        let name = String::from_utf8_lossy(&name);
        let name = name.trim_end_matches('\0');
        at += ENTRY_SIZE + name_size;
        // A kernel that failed to compile has an entry too.
        if size > 0 {
            members
                .push(Member::plain(origin.member(name), objects.slice(offset, size, format_args!("entry {name}"))?));
        }
    }
    limits::check_sharing(members.iter().map(Member::stored_size), body.size())?;
    Ok(members)
}
