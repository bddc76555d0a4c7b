//! The table of directives, and the few that belong nowhere else.

use hsaco_lex::{Cursor, Result, fault, shown};
use object::elf;

use super::symbols::Attribute;
use super::{Flow, Parser};

/// Each row has a directive's names and what it does, given the parser, the cursor after the name, and its start.
macro_rules! directives {
    (|$parser:ident, $cursor:ident, $at:ident| $($($name:literal)|+ => $action:expr,)*) => {
        static NAMES: &[&[u8]] = &[$($($name,)+)*];

        #[inline]
        fn run($parser: &mut Parser, name: &[u8], $cursor: &mut Cursor, $at: usize) -> Option<Result> {
            Some(match name {
                $($($name)|+ => $action,)*
                _ => return None,
            })
        }
    };
}

directives! { |p, c, at|
    b".byte" | b".dc.b" => p.integers(c, 1),
    b".short" | b".2byte" | b".value" | b".dc" | b".dc.w" => p.integers(c, 2),
    b".long" | b".4byte" | b".int" | b".dc.l" => p.integers(c, 4),
    b".quad" | b".8byte" | b".dc.a" => p.integers(c, 8),
    b".octa" => p.octas(c),
    b".float" | b".single" | b".dc.s" => p.reals(c, 4),
    b".double" | b".dc.d" => p.reals(c, 8),
    b".uleb128" => p.leb128s(c, false),
    b".sleb128" => p.leb128s(c, true),
    b".ascii" => p.strings(c, false),
    b".asciz" | b".string" => p.strings(c, true),
    b".base64" => p.base64(c),
    b".incbin" => p.include_binary(c),
    b".zero" | b".space" | b".skip" => p.space(c),
    b".fill" => p.fill(c),
    b".org" => p.origin(c),
    b".p2align" => p.align(c, true, 1),
    b".p2alignw" => p.align(c, true, 2),
    b".p2alignl" => p.align(c, true, 4),
    b".align" | b".balign" => p.align(c, false, 1),
    b".balignw" => p.align(c, false, 2),
    b".balignl" | b".align32" => p.align(c, false, 4),
    b".reloc" => p.relocation(c),

    b".section" => p.section(c, at, false),
    b".pushsection" => p.section(c, at, true),
    b".popsection" => p.pop_section(c, at),
    b".previous" => p.previous_section(c, at),
    b".subsection" => p.subsection(c),
    b".text" => p.usual_section(c, ".text"),
    b".data" => p.usual_section(c, ".data"),
    b".bss" => p.usual_section(c, ".bss"),
    b".rodata" => p.usual_section(c, ".rodata"),
    b".tdata" => p.usual_section(c, ".tdata"),
    b".tbss" => p.usual_section(c, ".tbss"),
    b".ident" => p.ident(c),

    b".set" | b".equ" => p.set(c, true),
    b".equiv" => p.set(c, false),
    b".globl" | b".global" => p.attribute(c, ".globl", Attribute::Binding(elf::STB_GLOBAL)),
    b".weak" => p.attribute(c, ".weak", Attribute::Binding(elf::STB_WEAK)),
    b".local" => p.attribute(c, ".local", Attribute::Binding(elf::STB_LOCAL)),
    b".hidden" => p.attribute(c, ".hidden", Attribute::Visibility(elf::STV_HIDDEN)),
    b".protected" => p.attribute(c, ".protected", Attribute::Visibility(elf::STV_PROTECTED)),
    b".internal" => p.attribute(c, ".internal", Attribute::Visibility(elf::STV_INTERNAL)),
    b".no_dead_strip" => p.attribute(c, ".no_dead_strip", Attribute::None),
    b".type" => p.symbol_type(c),
    b".size" => p.symbol_size(c),
    b".comm" | b".common" => p.common(c, false),
    b".lcomm" => p.common(c, true),
    b".weakref" => p.weak_reference(c),
    b".addrsig" => p.address_significance(),
    b".addrsig_sym" => p.address_significant(c),
    b".extern" | b".line" => ignore(c),

    b".macro" => p.define_macro(c, at),
    b".purgem" => p.purge_macro(c),
    b".exitm" => p.exit_macro(at),
    b".altmacro" => p.set_alternate(true),
    b".noaltmacro" => p.set_alternate(false),
    b".rept" | b".rep" => p.repeat(c, at),
    b".irp" => p.repeat_for_values(c, at),
    b".irpc" => p.repeat_for_characters(c, at),
    b".endm" | b".endmacro" => Err(fault(at, "there is no '.macro' for this to end")),
    b".endr" => Err(fault(at, "there is no '.rept', '.irp' or '.irpc' for this to end")),
    b".include" => p.include(c),
    b".err" | b".error" => message(c).and_then(|message| Err(fault(at, message))),
    b".warning" => message(c).map(|message| p.warn(c, at, message)),
    b".abort" => Err(p.fatal(at, format!("stopped by '.abort {}'", shown(c.rest())))),
    b".print" => c.raw_string().map(|text| p.printed.extend([text, b"\n"].concat())),
    b".end" => c.end().map(|()| p.flow = Flow::Stop),

    b".file" => p.debug_file(c),
    b".loc" => p.debug_location(c),

    b".amdgcn_target" => p.check_target(c),
    b".amd_amdgpu_isa" => p.isa_note(c, at),
    b".amdhsa_code_object_version" => p.code_object_version(c, at),
    b".amdhsa_kernel" => p.kernel_descriptor(c, at),
    b".amdgpu_metadata" => p.hsa_metadata(c, at),
    b".amdgpu_pal_metadata" => p.pal_document(c, at),
    b".amd_amdgpu_pal_metadata" => p.pal_registers(c, at),
    b".amd_kernel_code_t" => p.kernel_header(c, at),
    b".amdgpu_hsa_kernel" => p.legacy_kernel(c, at),
    b".amdgpu_lds" => p.lds_symbol(c),
    b".amdgpu_info" => p.function_info(c, at),
    b".hsaco_assert" => p.assertion(c, at),
    b".hsaco_wave_size" => p.wave_size(c),
    b".hsaco_true16" => p.true16(c),
    b".hsaco_zero_unused_sources" => p.zero_unused_sources(c),
}

fn ignore(cursor: &mut Cursor) -> Result {
    cursor.skip_statement();
    Ok(())
}

fn message(cursor: &mut Cursor) -> Result<String> {
    match cursor.at_end() {
        true => Ok("the source says so here".into()),
        false => Ok(String::from_utf8_lossy(cursor.raw_string()?).into_owned()),
    }
}

impl Parser<'_> {
    pub(super) fn directive(&mut self, name: &[u8], cursor: &mut Cursor, at: usize) -> Result {
        if self.unit.target.is_host
            && let Some(result) = self.host_directive(name, cursor, at)
        {
            return result;
        }
        if let Some(result) = run(self, name, cursor, at).or_else(|| self.condition(name, cursor, at)) {
            return result;
        }
        if let Some(name) = name.strip_prefix(b".cfi_") {
            return self.call_frame(name, cursor, at);
        }
        if name.iter().any(u8::is_ascii_uppercase) {
            return self.directive(&name.to_ascii_lowercase(), cursor, at);
        }
        let mut fault = fault(at, format!("unknown directive '{}'", shown(name)));
        fault.help = match name {
            _ if name.starts_with(b".hsa_code_object_") || name.ends_with(b"amd_amdgpu_hsa_metadata") => {
                Some("it belongs to code object v2: use '.amdhsa_kernel' and '.amdgpu_metadata'".into())
            }
            _ => nearest(name, NAMES.iter().copied()).or_else(|| {
                let inner = name.starts_with(b".amdhsa_") || name == b".end_amdhsa_kernel";
                inner.then(|| "it belongs after '.amdhsa_kernel', whose block ends at its first error".into())
            }),
        };
        Err(fault)
    }
}

/// Help for a name that is nearly a known one.
pub fn nearest<'n>(name: &[u8], known: impl Iterator<Item = &'n [u8]>) -> Option<String> {
    let name = shown(name);
    let distances = known.map(shown).filter(|known| known.len().abs_diff(name.len()) <= 2);
    let (distance, best) = distances.map(|known| (strsim::osa_distance(&name, &known), known)).min()?;
    (distance <= (name.len() / 4).clamp(1, 2)).then(|| format!("did you mean '{best}'?"))
}
