//! How a code object was linked, as `disasm --source` records it in the source.
//!
//! Linkers and their flags differ in small ways that move addresses. So such a source has a section of strings, each a
//! setting and its arguments, which make this linker repeat the original's choices. People keep these sources: a setting
//! never changes its meaning.

use std::borrow::Cow;

use hsaco_elf::Elf;

use super::program::shown;
use super::target::Target;
use super::{Arranged, BuildId, Input, Options, Product, Report, Symbolic, Unresolved, parse_number};

pub const SECTION: &str = ".hsaco.link";

/// The options, as the recipes in the inputs change them.
pub(crate) fn follow<'a>(inputs: &[Input], options: &'a Options, report: &mut Report) -> Cow<'a, Options> {
    let mut options = Cow::Borrowed(options);
    if options.is_relocatable() {
        return options;
    }
    for input in inputs.iter().filter(|input| Elf::has_magic(input.bytes)) {
        let Some(recipe) = recipe_in(input.bytes) else { continue };
        for line in recipe.split(|&byte| byte == 0).filter(|line| !line.is_empty()) {
            if apply(&String::from_utf8_lossy(line), options.to_mut()).is_none() {
                report.error(format_args!("{}: {SECTION} has the unknown setting '{}'", input.name, shown(line)));
            }
        }
    }
    options
}

fn recipe_in(object: &[u8]) -> Option<&[u8]> {
    let elf = Elf::parse(object).ok()?;
    elf.section_data(&elf.section_named(SECTION).ok()??).ok()
}

/// Follows one setting; `None` if it is not one.
pub fn apply(line: &str, options: &mut Options) -> Option<()> {
    let (setting, argument) = line.split_once(' ').unwrap_or((line, ""));
    match setting {
        "header" => {
            let numbers: Vec<_> = argument.split(' ').map(parse_number).collect::<Option<_>>()?;
            let [os_abi, abi_version, flags] = numbers.try_into().ok()?;
            let (os_abi, abi_version) = (os_abi.try_into().ok()?, abi_version.try_into().ok()?);
            options.target = Some(Target { os_abi, abi_version, flags: flags.try_into().ok()? });
        }
        "section" => options.arrangement.push(Arranged { name: argument.into(), lowest_address: 0 }),
        "section-at" => {
            let (address, name) = argument.split_once(' ')?;
            options.arrangement.push(Arranged { name: name.into(), lowest_address: parse_number(address)? });
        }
        "entry" => options.entry = Some(argument.into()),
        "soname" => options.soname = Some(argument.into()),
        "build-id" => options.build_id = Some(BuildId::Given(hex::decode(argument).ok()?)),
        "pie" => options.product = Product::Pie,
        "export-dynamic" => options.export_dynamic = true,
        "symbolic" => options.symbolic = Symbolic::TOTAL,
        "allow-undefined" => options.unresolved = Unresolved::Nothing,
        "apply-dynamic-relocs" => options.apply_dynamic_relocations = true,
        "text-relocations" => options.text_relocations = true,
        "bind-now" => options.bind_now = true,
        "no-gnu-hash" => options.gnu_hash = false,
        "no-sysv-hash" => options.sysv_hash = false,
        "no-relro" => options.relro = false,
        "no-relro-padding" => options.relro_padding = false,
        _ => return None,
    }
    Some(())
}
