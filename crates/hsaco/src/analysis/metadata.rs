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

/// The kernels of every metadata note, in order.
pub(super) fn read(elf: &Elf) -> Result<Vec<Stated>, Error> {
    let mut kernels = Vec::new();
    for document in metadata_documents(elf) {
        add_kernels(&document?, &mut kernels).map_err(Error::new)?;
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
        Err(error) => Some(Err(Error::new(error))),
    })
}

fn add_kernels(document: &[u8], kernels: &mut Vec<Stated>) -> object::Result<()> {
    let mut reader = Reader::new(document);
    for _ in 0..reader.map()? {
        if let Token::String(b"amdhsa.kernels" | b"Kernels") = reader.token()? {
            for _ in 0..reader.array()? {
                kernels.push(Stated::read(&mut reader)?);
            }
        } else {
            reader.skip()?;
        }
    }
    Ok(())
}
