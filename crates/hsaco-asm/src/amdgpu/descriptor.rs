//! `.amdhsa_kernel`: a kernel descriptor from its directives, whose values may be known only later.

use hsaco_abi::descriptor;
use hsaco_abi::descriptor::{Bits, FIELDS, Field, Role, SGPR_GRANULE};
use hsaco_isa::Habits;
use hsaco_lex::{Cursor, Result, bail, fault, shown};
use object::elf;

use crate::expression::{Binary, Expr, Function, Known, Node, Specifier, Unary};
use crate::listing::list;
use crate::parse::{Parser, nearest};
use crate::symbol::Definition;
use crate::target::{Os, may_be_on};
use crate::unit::{Fixup, FixupKind, Unit};

const PREFIX: &str = ".amdhsa_";

/// The directives whose values other checks need at once, besides those of user SGPRs.
const NEEDED_NOW: [&str; 3] = ["user_sgpr_kernarg_preload_offset", "wavefront_size32", "shared_vgpr_count"];

/// A field's value, and the offset of what gave it.
#[derive(Clone, Copy)]
struct Setting {
    field: &'static Field,
    value: Expr,
    at: usize,
}

struct Kernel {
    /// In the order of the source.
    given: Vec<Setting>,
    /// The offset of `.end_amdhsa_kernel`.
    end: usize,
}

impl Kernel {
    fn find(&self, name: &str) -> Option<Setting> {
        self.given.iter().find(|setting| setting.field.name == name).copied()
    }

    fn known(&self, name: &str) -> Option<i64> {
        if let Known(value) = self.find(name)?.value { Some(value) } else { None }
    }

    fn required(&self, name: &str) -> Result<Setting> {
        self.find(name).ok_or_else(|| fault(self.end, format!("this kernel needs '{PREFIX}{name}'")))
    }

    /// What the source says, or else the default.
    fn value(&self, field: &Field, unit: &Unit) -> Expr {
        self.find(field.name).map_or(Known(default(field, unit)), |setting| setting.value)
    }
}

fn default(field: &Field, unit: &Unit) -> i64 {
    let isa = &unit.target.isa;
    match (field.name, field.role) {
        ("wavefront_size32", _) => isa.wave32().into(),
        ("workgroup_processor_mode", _) => (!isa.cumode()).into(),
        ("tg_split", _) => isa.tgsplit().into(),
        ("reserve_xnack_mask", _) => may_be_on(unit.target.xnack()).into(),
        (_, Role::Reserve) => 1,
        (_, Role::Plain(value)) => value.into(),
        _ => 0,
    }
}

/// Whether a field's bits are its directive's value.
fn is_direct(field: &Field) -> bool {
    matches!(field.role, Role::Plain(_) | Role::UserSgprs(_))
}

impl Parser<'_> {
    pub fn kernel_descriptor(&mut self, cursor: &mut Cursor, at: usize) -> Result {
        self.require_os(Os::Hsa, true, at)?;
        let name = cursor.name()?;
        let first_rank = self.unit.symbols.next_rank();
        let mut kernel = Kernel { given: Vec::with_capacity(FIELDS.len()), end: at };
        let mut reserved = Vec::new();
        loop {
            cursor.skip_blank_lines();
            kernel.end = cursor.start();
            match cursor.word() {
                Some(b".end_amdhsa_kernel") => break,
                Some(b".hsaco_reserved_bits") => reserved.push(self.reserved_bits(cursor)?),
                Some(word) => {
                    let setting = self.setting(word, &kernel, cursor)?;
                    kernel.given.push(setting);
                }
                None if cursor.is_done() => bail!(at, "this block has no '.end_amdhsa_kernel'"),
                None => return Err(cursor.unexpected("an '.amdhsa_' directive or '.end_amdhsa_kernel'")),
            }
        }
        let user_sgprs = self.user_sgprs(&kernel)?;
        // Preloaded arguments take their SGPRs even if no instruction names them.
        if kernel.known("user_sgpr_kernarg_preload_length").is_some_and(|length| length != 0)
            && let Some(named) = kernel.given.iter_mut().find(|setting| setting.field.role == Role::NextFreeSgpr)
        {
            let larger = self.unit.nodes.add(Node::Call(Function::Max, [named.value, user_sgprs.value].into()));
            named.value = self.fold(larger);
        }
        let mut stored: Vec<_> = kernel.given.iter().filter(|setting| is_direct(setting.field)).copied().collect();
        let vgpr_blocks = self.vgpr_blocks(&kernel)?;
        stored.extend([vgpr_blocks, self.sgpr_blocks(&kernel)?, user_sgprs]);
        stored.extend(self.accum_offset(&kernel)?);
        // A listing shows the order in which the fields were put in.
        stored.sort_by_key(|setting| setting.field.name == "named_barrier_count");
        check_shared_vgprs(&kernel, vgpr_blocks.value)?;
        let mut defaults = [0; descriptor::SIZE];
        for field in descriptor::fields(self.unit.target.processor()).filter(|field| is_direct(field)) {
            field.bits.set(&mut defaults, default(field, &self.unit) as u64);
        }
        for &(word, mask) in &reserved {
            let word = descriptor::bits(word, 0, 32);
            let value = word.get(&defaults) | mask;
            word.set(&mut defaults, value);
        }
        // From gfx10 the count of SGPRs is among the reserved bits, and so must not be stored over them.
        if !reserved.is_empty() && self.unit.target.processor().hardware.sgprs.is_none() {
            stored.retain(|setting| setting.field.role != Role::NextFreeSgpr);
        }
        // The symbols that this block is first to name are ranked in the order of its bytes, not of its lines.
        let Unit { nodes, symbols, .. } = &mut self.unit;
        let mut forget = |id| {
            if symbols[id].rank > first_rank {
                symbols[id].rank = 0
            }
        };
        kernel.given.iter().for_each(|setting| nodes.visit(setting.value, &mut forget));
        stored.sort_by_key(|setting| setting.field.bits.word);
        self.add_descriptor(&name, defaults, &stored, cursor, at)?;
        if self.listing.is_some() {
            self.list_target();
            self.list_descriptor(&name, &kernel, &defaults, &stored, &reserved);
            self.list_gap(cursor);
        }
        Ok(())
    }

    /// The offset of a word, and bits to set in it that no other directive can.
    fn reserved_bits(&mut self, cursor: &mut Cursor) -> Result<(usize, u64)> {
        let (at, processor) = (cursor.start(), self.unit.target.processor());
        let word = self.number_in(cursor, 0..=descriptor::SIZE as i64 - 4, "the offset")? as usize;
        cursor.expect(b',')?;
        let mask = self.number_in(cursor, 0..=u32::MAX.into(), "the mask")? as u64;
        let mut bytes = [0; descriptor::SIZE];
        descriptor::bits(word, 0, 32).set(&mut bytes, mask);
        let is_directed = |field: &&Field| match field.role {
            Role::Undirected | Role::Reserve => false,
            Role::NextFreeSgpr => processor.hardware.sgprs.is_some(),
            _ => true,
        };
        if let Some(field) = descriptor::fields(processor).filter(is_directed).find(|field| field.bits.get(&bytes) != 0)
        {
            bail!(at, "these bits are not reserved: use '{PREFIX}{}'", field.name);
        }
        if descriptor::ENTRY.get(&bytes) != 0 {
            bail!(at, "these bits are not reserved: they hold the distance to the kernel");
        }
        Ok((word, mask))
    }

    fn setting(&mut self, word: &[u8], kernel: &Kernel, cursor: &mut Cursor) -> Result<Setting> {
        let (processor, start) = (self.unit.target.processor(), kernel.end);
        let name = word.strip_prefix(PREFIX.as_bytes()).unwrap_or_default();
        let directed = || FIELDS.iter().filter(|field| field.role != Role::Undirected);
        let Some(field) = directed().find(|field| field.name.as_bytes() == name && (field.on)(processor)) else {
            if directed().any(|field| field.name.as_bytes() == name) {
                bail!(start, "{} has no '{}'", processor.name, shown(word));
            }
            let mut fault = fault(start, format!("'{}' is not a directive of a kernel descriptor", shown(word)));
            let names: Vec<_> = directed().map(|field| format!("{PREFIX}{}", field.name)).collect();
            fault.help = nearest(word, names.iter().map(String::as_bytes));
            return Err(fault);
        };
        if kernel.given.iter().any(|setting| std::ptr::eq(setting.field, field)) {
            bail!(start, "this kernel already has '{}'", shown(word));
        }
        let at = cursor.start();
        let value = self.expression(cursor)?;
        let most = match field.role {
            _ if field.name == "user_sgpr_kernarg_preload_length" => processor.hardware.user_sgprs.into(),
            Role::Reserve => 1,
            _ if is_direct(field) => field.bits.max() as i64,
            _ => u32::MAX.into(),
        };
        let is_xnack = field.name == "reserve_xnack_mask";
        match value {
            Known(value) if !(0..=most).contains(&value) => {
                bail!(at, "the value is {value}, but must be from 0 to {most}")
            }
            _ if is_xnack && value != Known(default(field, &self.unit)) => {
                bail!(at, "this does not agree with the xnack setting of {}", self.unit.target.id())
            }
            Known(_) => {}
            _ if matches!(field.role, Role::UserSgprs(_) | Role::UserSgprCount) || NEEDED_NOW.contains(&field.name) => {
                bail!(at, "the value of '{}' must be known at this line", shown(word))
            }
            _ => {}
        }
        Ok(Setting { field, value, at })
    }

    /// The number of blocks that hold a count of registers, less one.
    fn blocks(&mut self, registers: Setting, granule: u32) -> Result<Setting> {
        let (granule, nodes) = (i64::from(granule), &mut self.unit.nodes);
        let value = if let Known(count) = registers.value {
            let most = (registers.field.bits.max() as i64 + 1) * granule;
            if count > most {
                bail!(registers.at, "the kernel needs {count} registers, but a descriptor can ask for {most} at most");
            }
            Known((count.max(1) - 1) / granule)
        } else {
            let count = nodes.add(Node::Call(Function::Max, [registers.value, Known(1)].into()));
            let count = nodes.add(Node::Call(Function::AlignTo, [count, Known(granule)].into()));
            let blocks = nodes.binary(count, Binary::Divide, Known(granule));
            nodes.binary(blocks, Binary::Subtract, Known(1))
        };
        Ok(Setting { value, ..registers })
    }

    fn vgpr_blocks(&mut self, kernel: &Kernel) -> Result<Setting> {
        let wave32 = kernel.known("wavefront_size32").map_or(self.unit.target.isa.wave32(), |value| value == 1);
        let processor = self.unit.target.processor();
        self.blocks(kernel.required("next_free_vgpr")?, processor.hardware.vgpr_block_in(processor.wave_size(wave32)))
    }

    fn sgpr_blocks(&mut self, kernel: &Kernel) -> Result<Setting> {
        let (named, processor) = (kernel.required("next_free_sgpr")?, self.unit.target.processor());
        let Some(file) = processor.hardware.sgprs else { return Ok(Setting { value: Known(0), ..named }) };
        let reserved = FIELDS.iter().filter(|field| field.role == Role::Reserve);
        let reserved = reserved.map(|field| kernel.value(field, &self.unit)).collect();
        let extra = self.unit.nodes.add(Node::Call(Function::ExtraSgprs, reserved));
        let total = self.unit.nodes.binary(named.value, Binary::Add, extra);
        let total = self.fold(total);
        let (fixed, most) = (file.is_fixed.then_some(file.addressable.into()), i64::from(file.addressable));
        let counted = if file.counts_special { total } else { named.value };
        if let Known(count) = counted
            && count > most
        {
            bail!(named.at, "the kernel needs {count} SGPRs, but {} has {most}", processor.name);
        }
        self.blocks(Setting { value: fixed.map_or(total, Known), ..named }, SGPR_GRANULE)
    }

    fn user_sgprs(&self, kernel: &Kernel) -> Result<Setting> {
        let needs = |setting: &Setting| match (setting.field.role, setting.value) {
            (Role::UserSgprs(each), Known(value)) => i64::from(each) * value,
            _ => 0,
        };
        let (needed, at) = (kernel.given.iter().map(needs).sum(), kernel.end);
        let count = kernel.known("user_sgpr_count").unwrap_or(needed);
        let field = descriptor::fields(self.unit.target.processor()).find(|field| field.role == Role::UserSgprCount);
        let Some(field) = field.filter(|field| count as u64 <= field.bits.max()) else {
            bail!(at, "a kernel cannot have {count} user SGPRs");
        };
        let (processor, most) = (self.unit.target.processor(), self.unit.target.processor().hardware.user_sgprs);
        if count > most.into() && self.unit.target.isa.has(Habits::LIMITS_USER_SGPRS) {
            bail!(at, "the kernel needs {count} user SGPRs, but {} fills {most} at most", processor.name);
        }
        if count < needed {
            bail!(at, "'{PREFIX}user_sgpr_count' is {count}, but the user SGPRs that are enabled take {needed}");
        }
        let known = |name| kernel.known(name).unwrap_or(0);
        let (length, size) = (known("user_sgpr_kernarg_preload_length"), known("kernarg_size"));
        let end = 4 * (known("user_sgpr_kernarg_preload_offset") + length);
        if length != 0 && size != 0 && end > size {
            bail!(at, "the preloaded arguments end at byte {end}, but '{PREFIX}kernarg_size' is {size}");
        }
        Ok(Setting { field, value: Known(count), at })
    }

    fn accum_offset(&mut self, kernel: &Kernel) -> Result<Option<Setting>> {
        if !self.unit.target.processor().has_unified_registers() {
            return Ok(None);
        }
        let offset = kernel.required("accum_offset")?;
        match (offset.value, kernel.known("next_free_vgpr")) {
            (Known(first), _) if first % 4 != 0 || !(4..=256).contains(&first) => {
                bail!(kernel.end, "'{PREFIX}accum_offset' is {first}, but must be a multiple of 4 from 4 to 256")
            }
            (Known(first), Some(vgprs)) if first > vgprs.max(1) + 3 => {
                bail!(kernel.end, "'{PREFIX}accum_offset' is {first}, past the kernel's {vgprs} VGPRs")
            }
            _ => {}
        }
        let blocks = self.unit.nodes.binary(offset.value, Binary::Divide, Known(4));
        Ok(Some(Setting { value: self.unit.nodes.binary(blocks, Binary::Subtract, Known(1)), ..offset }))
    }

    fn add_descriptor(
        &mut self,
        name: &[u8],
        mut bytes: [u8; 64],
        stored: &[Setting],
        cursor: &mut Cursor,
        at: usize,
    ) -> Result {
        let (code, position) = (self.unit.symbols.named(name), self.unit.position());
        let id = self.undefined(&[name, b".kd"].concat(), true, at)?;
        let symbols = &mut self.unit.symbols;
        let implied = if symbols[code].definition == Definition::Undefined { elf::STB_GLOBAL } else { elf::STB_LOCAL };
        let (binding, visibility) = (symbols[code].binding.unwrap_or(implied), symbols[code].visibility);
        let symbol = symbols.mention(id);
        (symbol.definition, symbol.size) = (Definition::Label(position), Some(Known(bytes.len() as i64)));
        (symbol.binding, symbol.visibility, symbol.kind) = (Some(binding), visibility, elf::STT_OBJECT);
        // The entry offset must be fixed at link time, so nothing may take the kernel's place later.
        if symbols.mention(code).visibility == elf::STV_DEFAULT {
            symbols[code].visibility = elf::STV_PROTECTED;
        }
        for setting in stored {
            let Field { name, bits, .. } = *setting.field;
            match setting.value {
                Known(value) => bits.set(&mut bytes, value as u64),
                value => {
                    self.unit.nodes.visit(value, &mut |id| _ = self.unit.symbols.mention(id));
                    let place = self.keep_place(cursor, setting.at);
                    self.unit.fixups.push(Fixup { position, kind: FixupKind::Field(name, bits), value, place });
                }
            }
        }
        let (place, unit) = (self.keep_place(cursor, at), &mut self.unit);
        let (code, start) = (unit.nodes.add(Node::Symbol(code, Specifier::named(b"rel64"))), unit.nodes.symbol(id));
        let entry = unit.nodes.binary(code, Binary::Subtract, start);
        unit.mark_line();
        unit.bytes().extend(&bytes[..descriptor::ENTRY_OFFSET]);
        unit.deferred(entry, 8, false, place);
        unit.bytes().extend(&bytes[descriptor::ENTRY_OFFSET + 8..]);
        Ok(())
    }

    fn list_descriptor(
        &mut self,
        name: &[u8],
        kernel: &Kernel,
        defaults: &[u8],
        stored: &[Setting],
        reserved: &[(usize, u64)],
    ) {
        list!(self, "\t.amdhsa_kernel {}\n", String::from_utf8_lossy(name));
        let target = self.unit.target.clone();
        for field in descriptor::fields(target.processor()) {
            let value = match (field.name, field.role) {
                (_, Role::Undirected) => continue,
                ("uses_dynamic_stack", _) if target.code_object_version < 5 => continue,
                ("reserve_xnack_mask", _) if target.code_object_version > 5 || !target.processor().has_xnack => {
                    continue;
                }
                (_, Role::NextFreeVgpr | Role::NextFreeSgpr | Role::Reserve) => kernel.value(field, &self.unit),
                (_, Role::AccumOffset) => {
                    let blocks = self.unit.read_back(field.bits, defaults, stored);
                    let blocks = self.unit.nodes.binary(blocks, Binary::Add, Known(1));
                    self.unit.nodes.binary(blocks, Binary::Multiply, Known(4))
                }
                _ if field.bits.width == 32 => kernel.value(field, &self.unit),
                _ => self.unit.read_back(field.bits, defaults, stored),
            };
            let value = self.unit.simplify(value);
            list!(self, "\t\t{PREFIX}{} {}\n", field.name, self.unit.show(value));
        }
        for (word, mask) in reserved {
            list!(self, "\t\t.hsaco_reserved_bits {word}, {mask:#x}\n");
        }
        list!(self, "\t.end_amdhsa_kernel\n");
    }
}

fn check_shared_vgprs(kernel: &Kernel, vgpr_blocks: Expr) -> Result {
    let shared = kernel.known("shared_vgpr_count").unwrap_or(0);
    if shared != 0 && kernel.known("wavefront_size32") == Some(1) {
        bail!(kernel.end, "a wave of 32 lanes cannot have shared VGPRs");
    }
    if matches!(vgpr_blocks, Known(blocks) if 2 * shared + blocks > 63) {
        bail!(kernel.end, "the VGPRs and the shared VGPRs together are more than 256");
    }
    Ok(())
}

impl Unit {
    /// A field as LLVM lists it: taken out again of a word into which every setting has been put.
    fn read_back(&mut self, bits: Bits, defaults: &[u8], stored: &[Setting]) -> Expr {
        let mask = |bits: Bits| Known((bits.max() << bits.shift) as i64);
        let size = if bits.word < descriptor::PROPERTIES { 32 } else { 16 };
        let mut word = Known(descriptor::bits(bits.word, 0, size).get(defaults) as i64);
        for setting in stored.iter().filter(|setting| setting.field.bits.word == bits.word) {
            let others = self.nodes.add(Node::Unary(Unary::Not, mask(setting.field.bits)));
            let kept = self.nodes.binary(word, Binary::And, others);
            let new = self.nodes.binary(setting.value, Binary::ShiftLeft, Known(setting.field.bits.shift.into()));
            word = self.nodes.binary(kept, Binary::Or, new);
        }
        let field = self.nodes.binary(word, Binary::And, mask(bits));
        self.nodes.binary(field, Binary::ShiftRight, Known(bits.shift.into()))
    }
}
