//! Builds bundles anew from the entries that stay, and packs them into a run.

use hsaco_container::compressed::{Compression, Method};
use hsaco_container::{Bundle, Format, Found, Row, plain};
use hsaco_io::{Fault, Kind, Region, Spool, invalid};

use super::budget::Share;
use super::pieces::{Pieces, are_equal};

/// clang's alignment of bundles and of their entries. A larger one in a file is chance.
const LARGEST_ALIGNMENT: u64 = 4096;
const TABLE_BLOCK: u64 = 4096;
/// Tried in turn while a bundle that lost entries comes out larger than it was: its maker may have used any level.
const LEVELS: [i32; 2] = [9, 19];

/// What becomes of one entry.
#[derive(Clone, Debug)]
pub(crate) enum EntryEdit {
    Keep,
    Remove,
    Replace(Region),
}

#[derive(Clone, Debug)]
pub(crate) enum NewBundle {
    /// The old bundle, or a compressed one that has been unpacked again and checked.
    Stored(Region),
    Plain {
        entries: Vec<(String, Region)>,
        align: u64,
    },
}

impl NewBundle {
    /// `old` with one edit for each row. A plain bundle takes on `compression` if that makes it smaller.
    pub fn build(old: &Bundle, edits: &[EntryEdit], compression: Option<Compression>, spool: &Spool) -> Found<Self> {
        let is_packed = compression.is_some() || old.format() != Format::Plain;
        // The decompressor's window, the bundle, and the compressor's tables.
        let _share = is_packed.then(|| Share::of(old.unpacked_size().saturating_mul(2).saturating_add(16 << 20)));
        let (rows, unpacked) = old.clone().checking_hashes().unpacked()?;
        let plain = Self::edited(&rows, &unpacked, edits).map_err(|fault| old.damage(fault))?;
        let packed = match (old.format(), compression) {
            (Format::Compressed(own), _) => {
                let may_grow = edits.iter().any(|edit| matches!(edit, EntryEdit::Replace(_)));
                plain.recompress(old, own, may_grow, spool)
            }
            (_, Some(wanted)) => plain.compress_if_smaller(old, wanted, spool),
            (_, None) => Ok(plain),
        };
        packed.map_err(|fault| old.damage(fault))
    }

    /// A plain bundle of the entries that `edits` leave.
    fn edited(rows: &[Row], unpacked: &Region, edits: &[EntryEdit]) -> Result<Self, Fault> {
        let (mut entries, mut kept_size) = (Vec::new(), 0);
        for (row, edit) in rows.iter().zip(edits) {
            let data = row.data_in(unpacked)?;
            match edit {
                EntryEdit::Keep => {
                    kept_size += data.size();
                    entries.push((row.id.clone(), data));
                }
                EntryEdit::Replace(new) => entries.push((row.id.clone(), new.clone())),
                EntryEdit::Remove => {}
            }
        }
        if kept_size > unpacked.size() {
            return Err(invalid!("the bundle's entries overlap"));
        }
        let is_empty = entries.iter().all(|(_, data)| data.size() == 0);
        let offsets = rows.iter().filter(|row| row.size > 0).map(|row| row.offset);
        Ok(Self::Plain { entries, align: if is_empty { 1 } else { alignment_of(offsets) } })
    }

    fn recompress(&self, old: &Bundle, compression: Compression, may_grow: bool, spool: &Spool) -> Result<Self, Fault> {
        let packed = self.compressed(compression, if may_grow { u64::MAX } else { old.data.size() })?;
        self.check_and_store(packed, old, spool)
    }

    fn compress_if_smaller(self, old: &Bundle, wanted: Compression, spool: &Spool) -> Result<Self, Fault> {
        let size = self.pieces().size();
        let version = if size > u32::MAX.into() { 3 } else { wanted.version };
        let mended = self.with_full_ids();
        let packed = mended.compressed(Compression { version, ..wanted }, u64::MAX)?;
        if packed.size() < size { mended.check_and_store(packed, old, spool) } else { Ok(self) }
    }

    /// Stores `packed`, once it has been shown to unpack to this bundle.
    fn check_and_store(&self, packed: Region, old: &Bundle, spool: &Spool) -> Result<Self, Fault> {
        self.check(&Bundle::read(&old.origin, old.offset, &packed, Kind::CompressedBundle)?)?;
        Ok(Self::Stored(spool.keep(packed)?))
    }

    /// HIP 7 reads the IDs of a compressed bundle more strictly than those of a plain one.
    fn with_full_ids(&self) -> Self {
        let mut mended = self.clone();
        if let Self::Plain { entries, .. } = &mut mended {
            for (id, _) in entries {
                *id = with_environment(id);
            }
        }
        mended
    }

    fn compressed(&self, compression: Compression, wanted_size: u64) -> Result<Region, Fault> {
        let plain = self.pieces().joined()?.load()?;
        let mut packed = Vec::new();
        for level in LEVELS {
            packed = compression.pack(&plain, level)?;
            if packed.len() as u64 <= wanted_size || compression.method == Method::Zlib {
                break;
            }
        }
        Ok(packed.into())
    }

    fn pieces(&self) -> Pieces {
        match self {
            Self::Stored(data) => data.clone().into(),
            Self::Plain { entries, align } => {
                let sizes: Vec<_> = entries.iter().map(|(id, data)| (id.as_str(), data.size())).collect();
                let (table, paddings) = plain::lay_out(&sizes, *align);
                let mut pieces = Pieces::from(table);
                for ((_, data), padding) in entries.iter().zip(paddings) {
                    pieces.pad_to(pieces.size() + padding);
                    pieces.push(data.clone());
                }
                pieces
            }
        }
    }

    /// Checks that a bundle that was read back holds what this one should.
    pub fn check(&self, found: &Bundle) -> Result<(), Fault> {
        let entries = match self {
            Self::Stored(data) if are_equal(data, &found.data)? => return Ok(()),
            Self::Stored(_) => return Err(invalid!("bundle {} has other bytes than it should", found.index)),
            Self::Plain { entries, .. } => entries,
        };
        let (rows, unpacked) = found.unpacked().map_err(|damage| damage.fault)?;
        if !rows.iter().map(|row| &row.id).eq(entries.iter().map(|(id, _)| id)) {
            return Err(invalid!("bundle {} has other entries than it should", found.index));
        }
        for (row, (id, data)) in rows.iter().zip(entries) {
            if !are_equal(&row.data_in(&unpacked)?, data)? {
                return Err(invalid!("entry '{id}' of bundle {} has other bytes than it should", found.index));
            }
        }
        Ok(())
    }
}

/// An entry's ID with an empty environment after the system, if it is so old that it has none.
fn with_environment(id: &str) -> String {
    match id.splitn(5, '-').collect::<Vec<_>>()[..] {
        [_kind, _architecture, _vendor, _system] => format!("{id}-"),
        [kind, architecture, vendor, system, target] if target.starts_with("gfx") => {
            format!("{kind}-{architecture}-{vendor}-{system}--{target}")
        }
        _ => id.to_owned(),
    }
}

/// The alignment that all of some places have.
fn alignment_of(places: impl Iterator<Item = u64>) -> u64 {
    1 << places.fold(LARGEST_ALIGNMENT, |bits, place| bits | place).trailing_zeros()
}

/// The new contents of a section, or of a file that is only bundles.
pub(crate) struct Run {
    pub pieces: Pieces,
    /// In the order of the bundles.
    pub moves: Vec<Move>,
}

/// Where a bundle was and where it is, from the start of the run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    pub from: u64,
    pub to: u64,
    pub new_size: u64,
}

impl Run {
    /// `start` is the offset of the old run in its file.
    pub fn pack(old: &[Bundle], new: &[NewBundle], start: u64) -> Self {
        let align = alignment_of(old.iter().map(|bundle| bundle.offset - start));
        let mut run = Self { pieces: Pieces::default(), moves: Vec::new() };
        for (old, new) in old.iter().zip(new) {
            let (to, pieces) = (run.pieces.size().next_multiple_of(align), new.pieces());
            run.moves.push(Move { from: old.offset - start, to, new_size: pieces.size() });
            run.pieces.pad_to(to);
            run.pieces.append(pieces);
        }
        run
    }

    /// HIP reads a plain bundle's table as one block, whatever the bundle's size, so that much must be loaded.
    pub fn padded_for_runtime(mut self, old_size: u64) -> Self {
        self.pieces.pad_to(self.moves.last().map_or(0, |last| last.to + TABLE_BLOCK).min(old_size));
        self
    }

    /// The move of the bundle that was at `from`.
    pub fn move_from(&self, from: u64) -> Option<Move> {
        Some(self.moves[self.moves.binary_search_by_key(&from, |bundle| bundle.from).ok()?])
    }
}
