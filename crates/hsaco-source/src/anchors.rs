//! Which label an address is tied to.
//!
//! Compilers fold a constant index into an address, so that of `table[i - 200]` lies outside the table, and a linked file
//! no longer says which table it was. Such an address is tied to the nearest, and [`guards`](crate::guards) has the
//! source assert that all the others move with it.

use std::ops::Range;

use object::elf::SHT_NOTE;

use super::image::Image;
use super::pieces::{Content, Piece};
use hsaco_abi::descriptor;

pub struct Anchors<'a> {
    image: &'a Image<'a>,
    /// By address, without the empty ones.
    pieces: Vec<&'a Piece<'a>>,
    /// The runs of data that code may index, by address.
    pub tables: Vec<Range<u64>>,
}

/// What lies at an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Site {
    /// Data, the end of some, or a symbol outside the code.
    Data,
    /// The start of a function that can be called.
    Function,
    /// Any other place in the code.
    Code,
    /// Nothing that has an address of its own. The start of the nearest table, if there is one.
    Outside(Option<u64>),
}

impl<'a> Anchors<'a> {
    pub fn of(image: &'a Image<'a>, pieces: &'a [Piece<'a>]) -> Self {
        let mut pieces: Vec<_> = pieces.iter().filter(|piece| !piece.range.is_empty()).collect();
        pieces.sort_by_key(|piece| piece.range.start);
        let mut tables: Vec<Range<u64>> = Vec::new();
        for piece in pieces.iter().filter(|piece| may_be_indexed(image, piece)) {
            match tables.last_mut() {
                Some(last)
                    if last.end == piece.range.start
                        && piece.range.start != image.sections[piece.section].header.address =>
                {
                    last.end = piece.range.end;
                }
                _ => tables.push(piece.range.clone()),
            }
        }
        Self { image, pieces, tables }
    }

    /// The place that a pointer in data is tied to.
    pub fn of_pointer(&self, address: u64) -> u64 {
        if let Site::Outside(Some(table)) = self.site(address) { table } else { address }
    }

    pub fn site(&self, address: u64) -> Site {
        let piece = self.pieces[..self.pieces.partition_point(|piece| piece.range.start <= address)].last();
        let piece = piece.filter(|piece| piece.range.contains(&address));
        let next_table = self.tables.partition_point(|table| table.end < address);
        match piece.map(|piece| (piece.content, piece.section)) {
            Some((Content::Code { .. } | Content::Padding { .. }, section)) if address.is_multiple_of(4) => {
                let is_function = self.image.symbols_at(address).any(|(_, symbol)| symbol.is_function());
                if is_function && !self.image.is_kernel(section, address) { Site::Function } else { Site::Code }
            }
            Some((Content::Pointer(_), _)) => Site::Data,
            _ if self.tables.get(next_table).is_some_and(|table| table.start <= address) => Site::Data,
            _ if self.image.symbols_at(address).next().is_some() => Site::Data,
            Some((Content::Data, _)) if self.tables.is_empty() => Site::Data,
            _ => {
                let around = &self.tables[next_table.saturating_sub(1)..self.tables.len().min(next_table + 1)];
                let nearest = around.iter().min_by_key(|it| it.start.abs_diff(address).min(it.end.abs_diff(address)));
                Site::Outside(nearest.map(|table| table.start))
            }
        }
    }
}

fn may_be_indexed(image: &Image, piece: &Piece) -> bool {
    let section = &image.sections[piece.section];
    let is_data = matches!(piece.content, Content::Data | Content::Pointer(_) | Content::Distance { .. });
    if !is_data || section.header.kind == SHT_NOTE || matches!(section.name, b".got" | b".eh_frame") {
        return false;
    }
    // Neither padding, nor the single bytes with which HIP marks each compilation unit.
    let sizes: Vec<_> = image.symbols_in(piece.range.clone()).map(|(_, symbol)| symbol.entry.size).collect();
    match sizes.len() as u64 {
        0 => {
            piece.content != Content::Data
                || piece.bytes.is_empty()
                || piece.bytes.iter().any(|&byte| byte != 0)
                || piece.range.end - piece.range.start >= descriptor::SIZE as u64
        }
        count => count < piece.range.end - piece.range.start || sizes.iter().any(|&size| size != 1),
    }
}
