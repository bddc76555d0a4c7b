//! Everything that `ld` can ask for.

use super::Script;
use super::target::Target;

/// An object file, an archive of them, or a linked code object to depend on.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
    pub inclusion: Inclusion,
    /// A linked code object is recorded as needed only if it defines something that is.
    pub as_needed: bool,
}

impl<'a> Input<'a> {
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Self {
        Self { name, bytes, inclusion: Inclusion::Objects, as_needed: false }
    }
}

/// Which objects are linked although nothing asks for their symbols.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inclusion {
    /// Those outside archives.
    #[default]
    Objects,
    All,
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Product {
    /// The only kind that the runtime loads.
    #[default]
    Shared,
    Pie,
    Executable,
    Relocatable,
}

/// What a reference to an undefined symbol gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unresolved {
    Error,
    Warning,
    Nothing,
}

/// The exported definitions that another code object cannot replace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbolic {
    pub functions: bool,
    pub data: bool,
    pub weak: bool,
}

impl Symbolic {
    pub const NONE: Self = Self { functions: false, data: false, weak: false };
    pub const TOTAL: Self = Self { functions: true, data: true, weak: true };
}

/// The segments that start on a page of their own in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separation {
    None,
    Code,
    Segments,
}

/// A section that a recipe lists.
#[derive(Clone, Debug)]
pub struct Arranged {
    pub name: Vec<u8>,
    pub lowest_address: u64,
}

/// Output sections in order. It derefs to a slice.
#[derive(Clone, Debug, Default)]
pub struct Arrangement {
    sections: Vec<Arranged>,
    /// The index of the first with each name.
    numbers: foldhash::HashMap<Vec<u8>, usize>,
}

impl Arrangement {
    pub fn push(&mut self, section: Arranged) {
        self.numbers.entry(section.name.clone()).or_insert(self.sections.len());
        self.sections.push(section);
    }
}

impl std::ops::Deref for Arrangement {
    type Target = [Arranged];

    fn deref(&self) -> &[Arranged] {
        &self.sections
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strip {
    Nothing,
    Debug,
    All,
}

/// The local symbols that stay out of the symbol table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Discard {
    Nothing,
    /// Names that start with `.L`, in merged sections.
    MergedTemporaries,
    Temporaries,
    All,
}

/// How the constants and strings in `SHF_MERGE` sections are shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merging {
    Nothing,
    Equal,
    /// Also a string that ends another.
    Tails,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BuildId {
    Fast,
    Md5,
    Sha1,
    Uuid,
    Given(Vec<u8>),
}

#[derive(Clone, Debug)]
pub struct Options {
    pub product: Product,
    /// Without it, that of the first input that has one.
    pub os_abi: Option<u8>,
    /// What the header says, whatever the inputs do.
    pub target: Option<Target>,
    pub entry: Option<String>,
    /// Symbols that count as used.
    pub wanted: Vec<String>,
    pub soname: Option<String>,
    pub unresolved: Unresolved,
    pub allow_multiple_definition: bool,
    pub gc_sections: bool,
    pub symbolic: Symbolic,
    pub export_dynamic: bool,
    pub strip: Strip,
    pub discard: Discard,
    pub merging: Merging,
    pub gnu_hash: bool,
    pub sysv_hash: bool,
    pub relro: bool,
    /// Whether a section fills the last page of the RELRO segment.
    pub relro_padding: bool,
    pub separation: Separation,
    pub bind_now: bool,
    /// Allows dynamic relocations in sections that are not writable.
    pub text_relocations: bool,
    pub apply_dynamic_relocations: bool,
    pub emit_relocations: bool,
    pub build_id: Option<BuildId>,
    /// Both are powers of two.
    pub max_page_size: u64,
    pub common_page_size: u64,
    pub image_base: Option<u64>,
    /// Within a segment, these sections come first, in this order.
    pub arrangement: Arrangement,
    pub script: Script,
}

/// Those of `ld.lld -shared --no-undefined`, as clang runs it.
impl Default for Options {
    fn default() -> Self {
        Self {
            product: Product::Shared,
            os_abi: None,
            target: None,
            entry: None,
            wanted: Vec::new(),
            soname: None,
            unresolved: Unresolved::Error,
            allow_multiple_definition: false,
            gc_sections: false,
            symbolic: Symbolic::NONE,
            export_dynamic: false,
            strip: Strip::Nothing,
            discard: Discard::MergedTemporaries,
            merging: Merging::Equal,
            gnu_hash: true,
            sysv_hash: true,
            relro: true,
            relro_padding: true,
            separation: Separation::None,
            bind_now: false,
            text_relocations: false,
            apply_dynamic_relocations: false,
            emit_relocations: false,
            build_id: None,
            max_page_size: 4096,
            common_page_size: 4096,
            image_base: None,
            arrangement: Arrangement::default(),
            script: Script::default(),
        }
    }
}

impl Options {
    pub(crate) fn is_relocatable(&self) -> bool {
        self.product == Product::Relocatable
    }

    /// Whether the loader chooses the address.
    pub(crate) fn is_position_independent(&self) -> bool {
        matches!(self.product, Product::Shared | Product::Pie)
    }

    /// Whether the inputs' relocations go into the output.
    pub(crate) fn keeps_relocations(&self) -> bool {
        self.emit_relocations || self.is_relocatable()
    }

    /// Where a recipe lists a section.
    pub(crate) fn arranged(&self, name: &[u8]) -> Option<usize> {
        self.arrangement.numbers.get(name).copied()
    }

    pub(crate) fn entry_name(&self) -> Option<&str> {
        let named = self.entry.as_deref().or(self.script.entry.as_deref());
        named.or((!self.is_relocatable()).then_some("_start"))
    }
}

/// A symbol and its value, as in `--defsym NAME=NUMBER`.
pub fn parse_definition(text: &str) -> Result<(String, i64), String> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write NAME=NUMBER")?;
    let (sign, digits) = value.strip_prefix('-').map_or((1, value), |digits| (-1, digits));
    let number = parse_number(digits).ok_or_else(|| format!("'{value}' is not a number"))?;
    Ok((name.into(), (number as i64).wrapping_mul(sign)))
}

/// A number in decimal, or in hexadecimal after `0x`.
pub fn parse_number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
