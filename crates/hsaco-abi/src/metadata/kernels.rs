//! What the metadata notes say of each kernel, in the words of any code object version.

use std::borrow::Cow;

use foldhash::HashMap;
use hsaco_elf::{Elf, Result, error};

use super::repeats::Repeats;
use super::{Reader, Token, read_yaml};
use crate::amdgpu::{NT_AMD_HSA_METADATA, NT_AMDGPU_METADATA};
use crate::{AmdNote, amd_notes, descriptor};

#[derive(Debug, Default)]
pub struct KernelMetadata {
    pub name: Vec<u8>,
    /// The symbol of its descriptor, if that is not `name` and `.kd`.
    symbol: Option<Vec<u8>>,
    /// Whether its symbol is named without `.kd`, by which the runtime tells a descriptor.
    pub lacks_suffix: bool,
    pub vgprs: Option<u32>,
    pub agprs: Option<u32>,
    pub sgprs: Option<u32>,
    pub vgpr_spills: Option<u32>,
    pub sgpr_spills: Option<u32>,
    pub scratch_bytes: Option<u32>,
    pub dynamic_stack: bool,
    pub lds_bytes: Option<u32>,
    pub kernarg_bytes: Option<u32>,
    pub wave_size: Option<u32>,
    pub max_workgroup_size: Option<u32>,
    pub required_workgroup_size: Option<u32>,
}

impl KernelMetadata {
    /// The symbol of its code.
    pub fn symbol(&self) -> &[u8] {
        self.symbol.as_deref().unwrap_or(&self.name)
    }

    fn read<'a>(reader: &mut Reader<'a>, lists: &mut Repeats<'a>) -> Result<Self> {
        let (mut kernel, mut symbol) = (Self::default(), None);
        kernel.add_fields(reader, lists, &mut symbol, true)?;
        kernel.lacks_suffix = symbol.is_some_and(|symbol| !symbol.ends_with(descriptor::SUFFIX));
        let symbol = symbol
            .map(|symbol| symbol.strip_suffix(descriptor::SUFFIX).or(symbol.strip_suffix(b"@kd")).unwrap_or(symbol));
        kernel.symbol = symbol.filter(|&symbol| symbol != kernel.name).map(Vec::from);
        if kernel.name.is_empty() {
            kernel.name = kernel.symbol.take().unwrap_or_default();
        }
        Ok(kernel)
    }

    fn add_fields<'a>(
        &mut self,
        reader: &mut Reader<'a>,
        lists: &mut Repeats<'a>,
        symbol: &mut Option<&'a [u8]>,
        is_top: bool,
    ) -> Result<()> {
        for _ in 0..reader.map()? {
            match text(reader)?.unwrap_or_default() {
                b".name" | b"Name" => self.name = text(reader)?.unwrap_or_default().into(),
                b".symbol" | b"SymbolName" => *symbol = text(reader)?,
                b".vgpr_count" | b"NumVGPRs" => self.vgprs = number(reader)?,
                b".agpr_count" => self.agprs = number(reader)?,
                b".sgpr_count" | b"NumSGPRs" => self.sgprs = number(reader)?,
                b".vgpr_spill_count" | b"NumSpilledVGPRs" => self.vgpr_spills = number(reader)?,
                b".sgpr_spill_count" | b"NumSpilledSGPRs" => self.sgpr_spills = number(reader)?,
                b".private_segment_fixed_size" | b"PrivateSegmentFixedSize" => self.scratch_bytes = number(reader)?,
                b".uses_dynamic_stack" | b"IsDynamicCallStack" => {
                    self.dynamic_stack = matches!(reader.token()?, Token::Bool(true) | Token::UInt(1..));
                }
                b".group_segment_fixed_size" | b"GroupSegmentFixedSize" => self.lds_bytes = number(reader)?,
                b".kernarg_segment_size" | b"KernargSegmentSize" => self.kernarg_bytes = number(reader)?,
                b".wavefront_size" | b"WavefrontSize" => self.wave_size = number(reader)?,
                b".max_flat_workgroup_size" | b"MaxFlatWorkGroupSize" => self.max_workgroup_size = number(reader)?,
                b".reqd_workgroup_size" | b"ReqdWorkGroupSize" => {
                    let mut size = 1u32;
                    for _ in 0..reader.array()? {
                        size = size.saturating_mul(number(reader)?.unwrap_or_default());
                    }
                    self.required_workgroup_size = (size > 0).then_some(size);
                }
                b".args" => lists.skip(reader)?,
                b"Attrs" if is_top => self.add_fields(reader, lists, symbol, false)?,
                b"CodeProps" if is_top => {
                    // Version 2 leaves out a count of 0.
                    (self.vgpr_spills, self.sgpr_spills) = (Some(0), Some(0));
                    self.add_fields(reader, lists, symbol, false)?;
                }
                _ => reader.skip()?,
            }
        }
        Ok(())
    }
}

fn number(reader: &mut Reader) -> Result<Option<u32>> {
    Ok(Some(reader.unsigned()?.try_into().unwrap_or(u32::MAX)))
}

fn string(reader: &mut Reader) -> Result<Option<String>> {
    Ok(text(reader)?.map(|text| String::from_utf8_lossy(text).into_owned()))
}

/// Steps over any value, and gives it if it is text. YAML reads a name such as `y` as something else.
#[inline(always)]
fn text<'a>(reader: &mut Reader<'a>) -> Result<Option<&'a [u8]>> {
    let start = *reader;
    if let Token::String(text) = reader.token()? {
        return Ok(Some(text));
    }
    *reader = start;
    reader.skip().map(|()| None)
}

/// How a kernel is launched. This is read apart from [`KernelMetadata`], because it is most of the metadata and seldom wanted.
#[derive(Debug, Default)]
pub struct Signature {
    pub arguments: Vec<Argument>,
    pub required_workgroup_size: Option<[u64; 3]>,
}

#[derive(Clone, Debug, Default)]
pub struct Argument {
    /// Code object version 2 states none.
    pub offset: Option<u64>,
    pub size: u64,
    /// Such as `by_value`, `global_buffer` or `hidden_block_count_x`.
    pub kind: String,
    pub address_space: Option<String>,
    /// Compilers record this and the type only if they are asked to.
    pub name: Option<String>,
    pub type_name: Option<String>,
    /// Only code object version 2 states it.
    pub align: Option<u64>,
}

impl Argument {
    /// Whether a caller passes both in the same way.
    pub fn is_passed_like(&self, other: &Self) -> bool {
        (self.offset, self.size, &self.kind) == (other.offset, other.size, &other.kind)
    }

    /// Whether the runtime passes it, and not the caller.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_") || self.kind.starts_with("Hidden")
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        let mut argument = Self::default();
        for _ in 0..reader.map()? {
            match text(reader)?.unwrap_or_default() {
                b".offset" => argument.offset = Some(reader.unsigned()?),
                b".size" | b"Size" => argument.size = reader.unsigned()?,
                b".value_kind" | b"ValueKind" => argument.kind = string(reader)?.unwrap_or_default(),
                b".address_space" | b"AddrSpaceQual" => argument.address_space = string(reader)?,
                b".name" | b"Name" => argument.name = string(reader)?,
                b".type_name" | b"TypeName" => argument.type_name = string(reader)?,
                b"Align" => argument.align = Some(reader.unsigned()?),
                _ => reader.skip()?,
            }
        }
        Ok(argument)
    }
}

impl std::fmt::Display for Argument {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "a {} of {} bytes", self.kind, self.size)?;
        self.offset.map_or(Ok(()), |offset| write!(f, " at offset {offset}"))
    }
}

impl Signature {
    /// Where each argument lies. Version 2 states only their alignments.
    pub fn offsets(&self) -> Vec<u64> {
        let (mut offsets, mut end) = (Vec::new(), 0u64);
        for argument in &self.arguments {
            let aligned = end.checked_next_multiple_of(argument.align.unwrap_or(1)).unwrap_or(end);
            let offset = argument.offset.unwrap_or(aligned);
            offsets.push(offset);
            end = offset.saturating_add(argument.size);
        }
        offsets
    }

    /// With the kernel's name.
    fn read<'a>(reader: &mut Reader<'a>, lists: &mut Repeats<'a>) -> Result<(Vec<u8>, Self)> {
        let name = KernelMetadata::read(&mut reader.clone(), lists)?.name;
        let mut signature = Self::default();
        for _ in 0..reader.map()? {
            match text(reader)?.unwrap_or_default() {
                b".args" | b"Args" => {
                    for _ in 0..reader.array()? {
                        signature.arguments.push(Argument::read(reader)?);
                    }
                }
                b".reqd_workgroup_size" => {
                    let sizes = (0..reader.array()?).map(|_| reader.unsigned()).collect::<Result<Vec<_>>>()?;
                    signature.required_workgroup_size = sizes.try_into().ok().filter(|sizes| *sizes != [0; 3]);
                }
                _ => reader.skip()?,
            }
        }
        Ok((name, signature))
    }
}

/// One metadata note. A linked file has one from each of its objects.
#[derive(Debug)]
pub struct Note<K = KernelMetadata> {
    /// `amdhsa.version`, as MessagePack.
    pub version: Vec<u8>,
    /// `amdhsa.printf`, as MessagePack.
    pub printf: Option<Vec<u8>>,
    /// `amdhsa.target`: a triple and a target ID.
    pub target: Option<String>,
    pub kernels: Vec<K>,
}

type ReadKernel<K> = for<'a> fn(&mut Reader<'a>, &mut Repeats<'a>) -> Result<K>;

impl<K> Note<K> {
    fn read(document: &[u8], read_kernel: ReadKernel<K>) -> Result<Self> {
        let (mut reader, mut note) =
            (Reader::new(document), Self { version: Vec::new(), printf: None, target: None, kernels: Vec::new() });
        for _ in 0..reader.map()? {
            let (key, start) = (reader.token()?, reader.offset());
            if let Token::String(b"amdhsa.kernels" | b"Kernels") = key {
                let mut lists = Repeats::new();
                for _ in 0..reader.array()? {
                    note.kernels.push(read_kernel(&mut reader, &mut lists)?);
                }
                continue;
            }
            let value = text(&mut reader)?;
            match key {
                Token::String(b"amdhsa.target") => note.target = value.map(|it| String::from_utf8_lossy(it).into()),
                Token::String(b"amdhsa.version") => note.version = document[start..reader.offset()].into(),
                Token::String(b"amdhsa.printf") => note.printf = Some(document[start..reader.offset()].into()),
                _ => {}
            }
        }
        Ok(note)
    }
}

fn read_notes<K>(elf: &Elf, read_kernel: ReadKernel<K>) -> Result<Vec<Note<K>>> {
    documents(elf).map(|document| Note::read(&document?, read_kernel)).collect()
}

pub fn notes(elf: &Elf) -> Result<Vec<Note>> {
    read_notes(elf, KernelMetadata::read)
}

/// The kernels of every metadata note, in order.
pub fn kernels(elf: &Elf) -> Result<Vec<KernelMetadata>> {
    let mut notes = notes(elf)?.into_iter();
    let mut kernels = notes.next().map_or(Vec::new(), |first| first.kernels);
    kernels.extend(notes.flat_map(|note| note.kernels));
    Ok(kernels)
}

/// The signature of each kernel that the metadata lists, by name.
pub fn signatures(elf: &Elf) -> Result<HashMap<Vec<u8>, Signature>> {
    Ok(read_notes(elf, Signature::read)?.into_iter().flat_map(|note| note.kernels).collect())
}

/// Each metadata note as MessagePack, also the YAML of code object version 2.
pub fn documents<'a>(elf: &Elf<'a>) -> impl Iterator<Item = Result<Cow<'a, [u8]>>> + use<'a> {
    amd_notes(elf, &[NT_AMDGPU_METADATA, NT_AMD_HSA_METADATA]).filter_map(|note| match note {
        Ok(AmdNote::Metadata(bytes)) => Some(Ok(bytes.into())),
        Ok(AmdNote::YamlMetadata(text)) => Some(match read_yaml(text, 0) {
            Ok(document) => Ok(document.bytes),
            Err(fault) => Err(error!("at byte {} of the metadata: {}", fault.at, fault.message)),
        }),
        Ok(_) => None,
        Err(error) => Some(Err(error.within("the metadata cannot be read"))),
    })
}
