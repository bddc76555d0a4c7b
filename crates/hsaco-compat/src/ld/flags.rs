//! The flags of `ld`, each with what it does to the settings.

use std::path::PathBuf;

use hsaco_link::{
    BuildId, Discard, Inclusion, Merging, Product, Separation, Strip, Symbolic, Unresolved, parse_number,
};

use super::settings::{Settings, Warnings};
use crate::options::{Flag, Options};

#[derive(Clone, Copy)]
pub enum Action {
    Set(fn(&mut Settings)),
    /// The error says what is wrong with the value.
    Read(fn(&mut Settings, String) -> Result<(), String>),
    Path(fn(&mut Settings, PathBuf)),
}

type Names = &'static [&'static str];

const fn switch(names: Names, help: &'static str, set: fn(&mut Settings)) -> Flag<Action> {
    Flag::switch(Action::Set(set), names, help)
}

const fn value(
    names: Names,
    placeholder: &'static str,
    help: &'static str,
    read: fn(&mut Settings, String) -> Result<(), String>,
) -> Flag<Action> {
    Flag::value(Action::Read(read), names, placeholder, help)
}

const fn path(
    names: Names,
    placeholder: &'static str,
    help: &'static str,
    set: fn(&mut Settings, PathBuf),
) -> Flag<Action> {
    Flag::path(Action::Path(set), names, placeholder, help)
}

fn set<T>(setting: &mut T, value: T) -> Result<(), String> {
    *setting = value;
    Ok(())
}

fn add<T>(list: &mut Vec<T>, value: T) -> Result<(), String> {
    list.push(value);
    Ok(())
}

#[rustfmt::skip]
pub static OPTIONS: Options<Action> = Options {
    usage: "[options] <files>",
    flags: &[
        path(&["o", "output"], "file", "Write here; the default is a.out", |it, path| it.output = path),
        switch(&["shared", "Bshareable"], "Make a code object that the runtime can load", |it| it.options.product = Product::Shared),
        switch(&["pie", "pic-executable"], "Make a position-independent executable", |it| it.is_pie = true),
        switch(&["no-pie"], "Undo --pie", |it| it.is_pie = false),
        switch(&["r", "relocatable"], "Make an object file, for a later link", |it| it.is_relocatable = true),
        value(&["m"], "emulation", "Only elf64_amdgpu", read_emulation),
        value(&["flavor"], "flavor", "Only gnu", |_, flavor| choose(&flavor, &[("gnu", ())])),
        path(&["T", "script"], "file", "Read a linker script", |it, path| it.scripts.push(path)),
        value(&["defsym"], "symbol=expression", "Define a symbol", |it, text| it.options.script.read(&format!("{text};"))),
        value(&["e", "entry"], "symbol", "Set the entry point", |it, name| set(&mut it.options.entry, Some(name))),
        value(&["h", "soname"], "name", "Set DT_SONAME", |it, name| set(&mut it.options.soname, Some(name))),
        value(&["image-base"], "address", "Set the first address", |it, text| set(&mut it.options.image_base, Some(number(&text)?))),

        path(&["L", "library-path"], "folder", "Look for libraries here", |it, path| it.folders.push(path)),
        path(&["l", "library"], "name", "Link libNAME.so or libNAME.a; with a colon first, NAME", Settings::add_library),
        switch(&["Bstatic", "static", "dn", "non_shared"], "Let -l find only archives", |it| it.next.is_static = true),
        switch(&["Bdynamic", "dy", "call_shared"], "Undo -Bstatic", |it| it.next.is_static = false),
        switch(&["whole-archive"], "Link every member of the archives that follow", |it| it.next.inclusion = Inclusion::All),
        switch(&["start-lib"], "Treat the objects that follow as an archive", |it| it.next.inclusion = Inclusion::None),
        switch(&["no-whole-archive", "end-lib"], "End either", |it| it.next.inclusion = Inclusion::Objects),
        switch(&["as-needed"], "Depend on the code objects that follow only if they are used", |it| it.next.as_needed = true),
        switch(&["no-as-needed"], "Undo --as-needed", |it| it.next.as_needed = false),
        value(&["u", "undefined"], "symbol", "Count a symbol as used", |it, name| add(&mut it.options.wanted, name)),

        switch(&["no-undefined"], "Refuse undefined symbols, also with -shared", |it| it.refuses_undefined = Some(true)),
        value(&["unresolved-symbols"], "method", "report-all, ignore-all, ignore-in-object-files or ignore-in-shared-libs", read_unresolved),
        switch(&["warn-unresolved-symbols"], "Only warn of undefined symbols", |it| it.options.unresolved = Unresolved::Warning),
        switch(&["error-unresolved-symbols"], "Undo that", |it| it.options.unresolved = Unresolved::Error),
        switch(&["allow-multiple-definition"], "Take the first of several definitions", |it| it.options.allow_multiple_definition = true),
        switch(&["no-allow-multiple-definition"], "Undo that", |it| it.options.allow_multiple_definition = false),
        switch(&["Bsymbolic"], "Bind references to the definitions in the output", |it| it.options.symbolic = Symbolic::TOTAL),
        switch(&["Bsymbolic-functions"], "The same, for functions", |it| it.options.symbolic = Symbolic { data: false, ..Symbolic::TOTAL }),
        switch(&["Bsymbolic-non-weak"], "The same, but for weak symbols", |it| it.options.symbolic = Symbolic { weak: false, ..Symbolic::TOTAL }),
        switch(&["Bsymbolic-non-weak-functions"], "Both", |it| it.options.symbolic = Symbolic { functions: true, ..Symbolic::NONE }),
        switch(&["Bno-symbolic"], "Undo those", |it| it.options.symbolic = Symbolic::NONE),
        switch(&["E", "export-dynamic"], "Export an executable's symbols", |it| it.options.export_dynamic = true),
        switch(&["no-export-dynamic"], "Undo that", |it| it.options.export_dynamic = false),

        switch(&["gc-sections"], "Leave out the sections that nothing needs", |it| it.options.gc_sections = true),
        switch(&["no-gc-sections"], "Undo that", |it| it.options.gc_sections = false),
        switch(&["S", "strip-debug"], "Leave out debug information", |it| it.options.strip = Strip::Debug),
        switch(&["s", "strip-all"], "Also the symbol table, which the runtime needs", |it| it.options.strip = Strip::All),
        switch(&["x", "discard-all"], "Leave out local symbols", |it| it.options.discard = Discard::All),
        switch(&["X", "discard-locals"], "Only those that start with .L", |it| it.options.discard = Discard::Temporaries),
        switch(&["discard-none"], "Keep all local symbols", |it| it.options.discard = Discard::Nothing),
        value(&["O"], "level", "Merge constants: 0 not at all, 1 equal ones, 2 also the ends of strings", read_level),
        value(&["hash-style"], "style", "sysv, gnu or both", read_hash_style),
        Flag::optional(Action::Read(read_build_id), &["build-id"], "kind", "Add an ID: sha1, md5, fast, uuid, 0xHEX or none"),
        switch(&["q", "emit-relocs"], "Keep the inputs' relocations", |it| it.options.emit_relocations = true),
        switch(&["apply-dynamic-relocs"], "Also store the addends of dynamic relocations", |it| it.options.apply_dynamic_relocations = true),
        switch(&["no-apply-dynamic-relocs"], "Undo that", |it| it.options.apply_dynamic_relocations = false),
        value(&["z"], "keyword", "defs, muldefs, now, norelro, notext, separate-code, max-page-size=N and more", read_keyword),

        switch(&["fatal-warnings"], "Fail on a warning", |it| it.warnings = Warnings::Fatal),
        switch(&["no-fatal-warnings"], "Undo that", |it| it.warnings = Warnings::Shown),
        switch(&["w", "no-warnings"], "Hide warnings", |it| it.warnings = Warnings::Hidden),
        switch(&["v", "V"], "Print the version, and go on", |it| it.prints_version = true),
        switch(&["version"], "Print the version, and stop", |it| it.only_version = true),
        value(&["rsp-quoting"], "style", "How response files quote: posix or windows", |_, style| choose(&style, &[("posix", ()), ("windows", ())])),
        value(&["threads"], "count", "No effect: a link takes one thread", |_, count| match parse_number(&count) {
            Some(1..) => Ok(()),
            _ => Err(format!("--threads needs a positive number, not '{count}'")),
        }),
        switch(&["(", ")", "start-group", "end-group"], "No effect: the order of archives does not matter", |_| {}),
        switch(
            &["lto-O0", "lto-O1", "lto-O2", "lto-O3", "lto-CGO0", "lto-CGO1", "lto-CGO2", "lto-CGO3", "save-temps"],
            "No effect: they concern bitcode",
            |_| {},
        ),
        value(&["plugin", "plugin-opt", "mllvm", "lto-partitions", "thinlto-jobs"], "value", "Nor have these", |_, _| Ok(())),
        switch(
            &["demangle", "no-color-diagnostics", "nostdlib", "no-eh-frame-hdr", "check-dynamic-relocations", "allow-shlib-undefined", "g"],
            "No effect",
            |_| {},
        ),
        Flag::optional(Action::Set(|_| {}), &["color-diagnostics", "error-limit"], "value", "No effect"),
    ],
};

fn number(text: &str) -> Result<u64, String> {
    parse_number(text).ok_or_else(|| format!("'{text}' is not a number"))
}

fn choose<T: Copy>(word: &str, choices: &[(&str, T)]) -> Result<T, String> {
    choices.iter().find(|(name, _)| *name == word).map(|(_, choice)| *choice).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        format!("'{word}' is not supported: use {}", names.join(" or "))
    })
}

fn read_emulation(settings: &mut Settings, name: String) -> Result<(), String> {
    settings.options.os_abi = Some(choose(&name, &[("elf64_amdgpu", hsaco_abi::amdgpu::ELFOSABI_AMDGPU_HSA)])?);
    Ok(())
}

fn read_unresolved(settings: &mut Settings, method: String) -> Result<(), String> {
    let methods = [
        ("report-all", true),
        ("ignore-in-shared-libs", true),
        ("ignore-all", false),
        ("ignore-in-object-files", false),
    ];
    set(&mut settings.refuses_undefined, Some(choose(&method, &methods)?))
}

fn read_level(settings: &mut Settings, level: String) -> Result<(), String> {
    let levels = [Merging::Nothing, Merging::Equal, Merging::Tails];
    set(&mut settings.options.merging, levels[number(&level)?.min(2) as usize])
}

fn read_hash_style(Settings { options, .. }: &mut Settings, style: String) -> Result<(), String> {
    let styles = [("sysv", (true, false)), ("gnu", (false, true)), ("both", (true, true))];
    (options.sysv_hash, options.gnu_hash) = choose(&style, &styles)?;
    Ok(())
}

fn read_build_id(settings: &mut Settings, kind: String) -> Result<(), String> {
    settings.options.build_id = match (kind.as_str(), kind.strip_prefix("0x").map(hex::decode)) {
        ("none", _) => None,
        ("" | "sha1" | "tree", _) => Some(BuildId::Sha1),
        ("md5", _) => Some(BuildId::Md5),
        ("fast", _) => Some(BuildId::Fast),
        ("uuid", _) => Some(BuildId::Uuid),
        (_, Some(Ok(id))) => Some(BuildId::Given(id)),
        _ => return Err(format!("unknown --build-id style: {kind}")),
    };
    Ok(())
}

fn read_keyword(settings: &mut Settings, keyword: String) -> Result<(), String> {
    let options = &mut settings.options;
    let page_size = |text: &str| {
        let size = parse_number(text).filter(|&size| size.is_power_of_two() && size <= u32::MAX.into());
        size.ok_or_else(|| format!("-z {keyword}: the size is not a power of two below 2^32"))
    };
    match keyword.split_once('=').unwrap_or((&keyword, "")) {
        ("defs" | "undefs", "") => settings.refuses_undefined = Some(keyword == "defs"),
        ("muldefs", "") => options.allow_multiple_definition = true,
        ("now" | "lazy", "") => options.bind_now = keyword == "now",
        ("relro" | "norelro", "") => options.relro = keyword == "relro",
        ("text" | "notext", "") => options.text_relocations = keyword == "notext",
        ("noseparate-code", "") => options.separation = Separation::None,
        ("separate-code", "") => options.separation = Separation::Code,
        ("separate-loadable-segments", "") => options.separation = Separation::Segments,
        ("max-page-size", size) => options.max_page_size = page_size(size)?,
        ("common-page-size", size) => options.common_page_size = page_size(size)?,
        ("noexecstack" | "combreloc" | "rela", "") => {}
        _ => return Err(format!("-z {keyword} is not supported")),
    }
    Ok(())
}
