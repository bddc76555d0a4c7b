//! What the metadata notes say of each kernel, in the words of any code object version.

use std::borrow::Cow;

use super::Error;
use crate::asm::read_yaml;
use crate::object::amdgpu::{NT_AMD_HSA_METADATA, NT_AMDGPU_METADATA};
use crate::object::metadata::{Reader, Token};
use crate::object::{self, AmdNote, Elf};

#[derive(Debug, Default)]
pub(super) struct Stated {
    pub name: Vec<u8>,
    /// The symbol of its descriptor, if that is not `name` and `.kd`.
    symbol: Option<Vec<u8>>,
    pub vgprs: Option<u32>,
    pub agprs: Option<u32>,
    pub sgprs: Option<u32>,
    pub vgpr_spills: Option<u32>,
    pub sgpr_spills: Option<u32>,
    pub scratch_bytes: Option<u32>,
    pub dynamic_stack: bool,
    pub lds_bytes: Option<u32>,
    pub wave_size: Option<u32>,
    pub max_workgroup_size: Option<u32>,
    pub required_workgroup_size: Option<u32>,
}

impl Stated {
    /// The symbol of its code.
    pub fn symbol(&self) -> &[u8] {
        self.symbol.as_deref().unwrap_or(&self.name)
    }

    fn read(reader: &mut Reader) -> object::Result<Self> {
        let (mut stated, mut symbol) = (Self::default(), None);
        stated.add_fields(reader, &mut symbol, true)?;
        let symbol = symbol.map(|symbol| symbol.strip_suffix(b".kd").or(symbol.strip_suffix(b"@kd")).unwrap_or(symbol));
        stated.symbol = symbol.filter(|&symbol| symbol != stated.name).map(Vec::from);
        if stated.name.is_empty() {
            stated.name = stated.symbol.take().unwrap_or_default();
        }
        Ok(stated)
    }

    fn add_fields<'a>(
        &mut self,
        reader: &mut Reader<'a>,
        symbol: &mut Option<&'a [u8]>,
        is_top: bool,
    ) -> object::Result<()> {
        let number = |reader: &mut Reader| reader.unsigned().map(|number| Some(number.try_into().unwrap_or(u32::MAX)));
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
                b".wavefront_size" | b"WavefrontSize" => self.wave_size = number(reader)?,
                b".max_flat_workgroup_size" | b"MaxFlatWorkGroupSize" => self.max_workgroup_size = number(reader)?,
                b".reqd_workgroup_size" | b"ReqdWorkGroupSize" => {
                    let mut size = 1u32;
                    for _ in 0..reader.array()? {
                        size = size.saturating_mul(number(reader)?.unwrap_or_default());
                    }
                    self.required_workgroup_size = (size > 0).then_some(size);
                }
                b"Attrs" if is_top => self.add_fields(reader, symbol, false)?,
                b"CodeProps" if is_top => {
                    // Version 2 leaves out a count of 0.
                    (self.vgpr_spills, self.sgpr_spills) = (Some(0), Some(0));
                    self.add_fields(reader, symbol, false)?;
                }
                _ => reader.skip()?,
            }
        }
        Ok(())
    }
}

/// Steps over any value, and gives it if it is text. YAML reads a name such as `y` as something else.
#[inline(always)]
fn text<'a>(reader: &mut Reader<'a>) -> object::Result<Option<&'a [u8]>> {
    let start = *reader;
    if let Token::String(text) = reader.token()? {
        return Ok(Some(text));
    }
    *reader = start;
    reader.skip().map(|()| None)
}

/// How a kernel is launched. This is read apart from [`Stated`], because it is most of the metadata and seldom wanted.
#[derive(Debug, Default)]
pub struct Signature {
    pub arguments: Vec<Argument>,
    pub required_workgroup_size: Option<[u64; 3]>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Argument {
    /// Code object version 2 states none.
    pub offset: Option<u64>,
    pub size: u64,
    /// Such as `by_value`, `global_buffer` or `hidden_block_count_x`.
    pub kind: String,
}

impl Argument {
    /// Whether the runtime passes it, and not the caller.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_") || self.kind.starts_with("Hidden")
    }

    fn read(reader: &mut Reader) -> object::Result<Self> {
        let mut argument = Self::default();
        for _ in 0..reader.map()? {
            match text(reader)?.unwrap_or_default() {
                b".offset" => argument.offset = Some(reader.unsigned()?),
                b".size" | b"Size" => argument.size = reader.unsigned()?,
                b".value_kind" | b"ValueKind" => {
                    argument.kind = String::from_utf8_lossy(text(reader)?.unwrap_or_default()).into_owned();
                }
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
    /// With the kernel's name.
    fn read(reader: &mut Reader) -> object::Result<(Vec<u8>, Self)> {
        let name = Stated::read(&mut reader.clone())?.name;
        let mut signature = Self::default();
        for _ in 0..reader.map()? {
            match text(reader)?.unwrap_or_default() {
                b".args" | b"Args" => {
                    for _ in 0..reader.array()? {
                        signature.arguments.push(Argument::read(reader)?);
                    }
                }
                b".reqd_workgroup_size" => {
                    let sizes = (0..reader.array()?).map(|_| reader.unsigned()).collect::<object::Result<Vec<_>>>()?;
                    signature.required_workgroup_size = sizes.try_into().ok().filter(|sizes| *sizes != [0; 3]);
                }
                _ => reader.skip()?,
            }
        }
        Ok((name, signature))
    }
}

/// The kernels of every metadata note, in order.
pub(super) fn read(elf: &Elf) -> Result<Vec<Stated>, Error> {
    read_each_kernel(elf, Stated::read)
}

/// The signature of each kernel that the metadata lists, by name.
pub fn signatures(elf: &Elf) -> Result<foldhash::HashMap<Vec<u8>, Signature>, Error> {
    Ok(read_each_kernel(elf, Signature::read)?.into_iter().collect())
}

type ReadKernel<T> = fn(&mut Reader) -> object::Result<T>;

fn read_each_kernel<T>(elf: &Elf, read: ReadKernel<T>) -> Result<Vec<T>, Error> {
    let mut kernels = Vec::new();
    for document in metadata_documents(elf) {
        add_kernels(&document?, read, &mut kernels).map_err(Error::new)?;
    }
    Ok(kernels)
}

/// Each metadata note as MessagePack, also the YAML of code object version 2.
pub fn metadata_documents<'a>(elf: &Elf<'a>) -> impl Iterator<Item = Result<Cow<'a, [u8]>, Error>> + use<'a> {
    elf.amd_notes(&[NT_AMDGPU_METADATA, NT_AMD_HSA_METADATA]).filter_map(|note| match note {
        Ok(AmdNote::Metadata(bytes)) => Some(Ok(bytes.into())),
        Ok(AmdNote::YamlMetadata(text)) => Some(match read_yaml(text, 0) {
            Ok(document) => Ok(document.to_msgpack().into()),
            Err(fault) => Err(Error(format!("at byte {} of the metadata: {}", fault.at, fault.message))),
        }),
        Ok(_) => None,
        Err(error) => Some(Err(Error::new(error.within("the metadata cannot be read")))),
    })
}

fn add_kernels<T>(document: &[u8], read: ReadKernel<T>, kernels: &mut Vec<T>) -> object::Result<()> {
    let mut reader = Reader::new(document);
    for _ in 0..reader.map()? {
        if let Token::String(b"amdhsa.kernels" | b"Kernels") = reader.token()? {
            for _ in 0..reader.array()? {
                kernels.push(read(&mut reader)?);
            }
        } else {
            reader.skip()?;
        }
    }
    Ok(())
}
