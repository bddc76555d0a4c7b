//! Finds the number of the stencil for some bytes.
//!
//! Their first word picks a group, all of whose words have the same candidates in the decoder. A group has a few
//! layouts, each of which says what bits to look up.

use hsaco_table::Set;

use super::Window;
use crate::table;

/// Of one group. They are tried in turn.
const MOST_LAYOUTS: usize = 8;
const CHAIN_BITS: u32 = 12;
/// Of a chain. It is beyond the keys.
const END: u16 = u16::MAX;

/// What the words with the same top nine bits share.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Bucket {
    /// Of [`long_sources`].
    sources: u64,
    lowest_source_bits: u64,
    /// Each value of the opcode has two groups: without such a source, and with one.
    first_group: u32,
    opcode_mask: u16,
    opcode_at: u8,
    /// Of the last instruction that was looked up the slow way, without a long source and with one.
    sizes: [u8; 2],
}

impl Bucket {
    #[inline(always)]
    fn has_long_source(&self, bits: u64) -> bool {
        // A run of ones carries into the bit above it.
        ((bits ^ VECTOR_BITS) & self.sources).wrapping_add(self.lowest_source_bits) & !self.sources != 0
    }
}

#[inline(always)]
fn first_bits(window: &Window) -> u64 {
    u64::from_le_bytes(window.as_chunks().0[0])
}

#[inline(always)]
fn bucket_of(bits: u64) -> usize {
    (bits as u32 >> 23) as usize
}

/// The ninth bits of vector sources, which are clear in the codes of scalars.
const VECTOR_BITS: u64 = 1 << 8 | 1 << 40 | 1 << 49 | 1 << 58;

/// A run of bits for each source, which are all set if it asks for one more word: a literal, SDWA or DPP. That is
/// after `VECTOR_BITS` are flipped. A wrong guess costs only time.
fn long_sources(top: u32) -> u64 {
    match top {
        // Short vector instructions.
        ..0x100 => 0x1f8,
        // Scalar ones with two sources, and with one.
        0x100..0x160 | 0x17e => 0xfeff,
        0x17d => 0xff,
        // Pairs.
        0x190..0x198 => 0x1ff << 32 | 0x1ff,
        // Long vector instructions.
        0x198..0x1b0 => (0x1fe << 18 | 0x1fe << 9 | 0x1f8) << 32,
        _ => 0,
    }
}

/// Which bits pick the stencil, for some of the instructions of a group: those with a literal, say.
///
/// It is three words of such bits, then its number and the size of its instructions. As plain numbers, a table of them
/// gets its memory only where it is used. All zeros are a layout that has no stencil.
#[derive(Clone, Copy)]
pub struct Layout([u32; 4]);

impl Layout {
    #[inline(always)]
    pub fn size(self) -> u8 {
        (self.0[3] >> 24) as u8
    }

    fn pinned(self) -> [u32; 3] {
        [self.0[0], self.0[1], self.0[2]]
    }

    fn pinned_count(self) -> u32 {
        self.pinned().iter().map(|word| word.count_ones()).sum()
    }

    #[inline(always)]
    fn key_of(&self, window: &Window) -> Key {
        let [a, b, c, d] = self.0.map(u64::from);
        let (words, _) = window.as_chunks();
        [u64::from_le_bytes(words[0]) & (a | b << 32), (u64::from_le_bytes(words[1]) | !0 << 32) & (c | d << 32)]
    }
}

/// The pinned bits of an instruction, and its layout's last word.
type Key = [u64; 2];

#[inline(always)]
fn chain_of([low, high]: Key) -> usize {
    ((low ^ high.rotate_left(21)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CHAIN_BITS)) as usize
}

pub struct Index {
    buckets: Box<[Bucket; 512]>,
    /// For each group, the layout that pins the fewest bits, and so serves the most instructions.
    first_layouts: Vec<[u32; 4]>,
    /// For each group that has any, in the order of their pinned bits.
    layouts: foldhash::HashMap<usize, Vec<Layout>>,
    layout_count: u32,
    /// A hash table with chains, which answers in half the time of a general one.
    first_keys: Box<[u16; 1 << CHAIN_BITS]>,
    /// One for each stencil, with the next in its chain.
    keys: Vec<(Key, u16)>,
}

impl Index {
    pub fn new(set: Set) -> Self {
        let (mut buckets, mut first_group, mut groups) = (Box::new([Bucket::default(); 512]), 0, 0);
        for (top, bucket) in (0..).zip(buckets.iter_mut()) {
            let ((opcode, first_cell), sources) = (table::bucket(set, top), long_sources(top));
            // Where the top bits are a part of an operand, neighbours have the same cells.
            if top == 0 || table::bucket(set, top - 1) != (opcode, first_cell) {
                (first_group, groups) = (groups, groups + (2 << opcode.width));
            }
            let (lowest_source_bits, opcode_mask) = (sources & !(sources << 1), opcode.largest() as u16);
            *bucket =
                Bucket { sources, lowest_source_bits, first_group, opcode_mask, opcode_at: opcode.at, sizes: [0; 2] };
        }
        let (first_layouts, first_keys) = (vec![[0; 4]; groups as usize], Box::new([END; 1 << CHAIN_BITS]));
        Self { buckets, first_layouts, layouts: Default::default(), layout_count: 0, first_keys, keys: Vec::new() }
    }

    #[inline(always)]
    fn group_of(&self, window: &Window) -> usize {
        let bits = first_bits(window);
        let bucket = &self.buckets[bucket_of(bits)];
        let opcode = (bits as u32).wrapping_shr(bucket.opcode_at.into()) & u32::from(bucket.opcode_mask);
        (bucket.first_group + 2 * opcode + u32::from(bucket.has_long_source(bits))) as usize
    }

    /// It is known in half the time that the layout takes.
    #[inline(always)]
    pub fn likely_size(&self, window: &Window) -> usize {
        let bits = first_bits(window);
        let bucket = &self.buckets[bucket_of(bits)];
        // Both are loaded at once, before it is known which one counts.
        let sizes = usize::from(u16::from_le_bytes(bucket.sizes));
        std::hint::select_unpredictable(bucket.has_long_source(bits), sizes >> 8, sizes & 0xff)
    }

    pub fn note_size(&mut self, window: &Window, size: u8) {
        let bits = first_bits(window);
        let bucket = &mut self.buckets[bucket_of(bits)];
        bucket.sizes[usize::from(bucket.has_long_source(bits))] = size;
    }

    #[inline(always)]
    pub fn first_layout(&self, window: &Window) -> Layout {
        Layout(self.first_layouts[self.group_of(window)])
    }

    /// For each layout that has a stencil for these bytes, the number of that, and the size of its instructions.
    pub fn all(&self, window: &Window) -> impl Iterator<Item = (u16, u8)> {
        let layouts = self.layouts.get(&self.group_of(window)).into_iter().flatten();
        layouts.filter_map(|&layout| Some((self.find(layout, window)?, layout.size())))
    }

    #[inline(always)]
    pub fn find(&self, layout: Layout, window: &Window) -> Option<u16> {
        let wanted = layout.key_of(window);
        let mut number = self.first_keys[chain_of(wanted)];
        loop {
            let &(key, next) = self.keys.get(usize::from(number))?;
            if key[0] == wanted[0] && key[1] == wanted[1] {
                return Some(number);
            }
            number = next;
        }
    }

    /// Gives these bytes the next number. `None` if they have one with these pinned bits, or if there is no room.
    pub fn add(&mut self, pinned: u128, size: u8, window: &Window) -> Option<()> {
        let layout = self.layout_for(pinned, size, window).filter(|&layout| self.find(layout, window).is_none())?;
        let (key, number) = (layout.key_of(window), u16::try_from(self.keys.len()).ok()?);
        // It goes last: the instructions that are met first are the common ones.
        let mut last = usize::from(self.first_keys[chain_of(key)]);
        while let Some(&(_, next)) = self.keys.get(last).filter(|&&(_, next)| next != END) {
            last = next.into();
        }
        *self.keys.get_mut(last).map_or(&mut self.first_keys[chain_of(key)], |(_, next)| next) = number;
        self.keys.push((key, END));
        Some(())
    }

    fn layout_for(&mut self, pinned: u128, size: u8, window: &Window) -> Option<Layout> {
        let (group, last_word) = (self.group_of(window), u32::from(size) << 24 | (self.layout_count + 1));
        let new = Layout([pinned as u32, (pinned >> 32) as u32, (pinned >> 64) as u32, last_word]);
        let layouts = self.layouts.entry(group).or_default();
        if let Some(&known) = layouts.iter().find(|it| (it.pinned(), it.size()) == (new.pinned(), size)) {
            return Some(known);
        }
        (layouts.len() < MOST_LAYOUTS).then_some(())?;
        layouts.insert(layouts.partition_point(|it| it.pinned_count() <= new.pinned_count()), new);
        (self.first_layouts[group], self.layout_count) = (layouts[0].0, self.layout_count + 1);
        Some(new)
    }
}
