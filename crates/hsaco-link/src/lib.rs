//! The linker: object files in, a code object that the runtime can load out. It keeps no global state and touches no file.
//!
//! This crate is internal to hsaco. `phases` shows the whole link.

mod apply;
mod build_id;
mod distances;
mod dynamic;
mod image;
mod layout;
mod live;
mod locate;
mod merge;
mod options;
mod order;
mod outline;
mod program;
mod provide;
mod read;
pub mod recipe;
mod relocation;
mod report;
mod resolve;
mod scan;
mod script;
mod segments;
mod symbol_table;
mod target;
pub mod unwind;
mod write;

pub use image::Image;
pub use options::*;
use report::Report;
pub use report::{Error, Linked};
pub use script::Script;

/// Links with everything that `ld` can ask for.
pub fn link(inputs: &[Input], options: &Options) -> Result<Linked, Error> {
    link_into(inputs, options, |image, warnings| Linked { code_object: image.to_vec(), warnings })
}

/// The same, where a sound link hands its output and its warnings to `deliver`.
pub fn link_into<T>(
    inputs: &[Input],
    options: &Options,
    deliver: impl FnOnce(&Image, Vec<String>) -> T,
) -> Result<T, Error> {
    let mut report = Report::default();
    phases(inputs, options, &mut report, deliver).ok_or_else(|| report.into_error())
}

/// The whole link. Each phase reads what the earlier ones returned.
fn phases<T>(
    inputs: &[Input],
    options: &Options,
    report: &mut Report,
    deliver: impl FnOnce(&Image, Vec<String>) -> T,
) -> Option<T> {
    let options = &*recipe::follow(inputs, options, report);
    let program = resolve::resolve(inputs, options, report);
    let target = target::merge(&program, options, report);
    report.go_on()?;

    // From here on, the symbols are final.
    let program = &provide::complete(program, options);
    let live = &live::find(program, options);
    let needs = &scan::scan(program, live, options, report);
    let outline = outline::gather(program, live, needs, options, report);
    let outline = &order::arrange(outline, options, report);
    report.go_on()?;

    let symbols = &symbol_table::plan(program, live, outline, options);
    let dynamic = &dynamic::plan(program, needs, outline, symbols, options);
    let plan = Plan { options, program, needs, outline, symbols, dynamic };

    // From here on, the addresses are too.
    let layout = layout::lay_out(plan).map_err(|cause| report.error(cause)).ok()?;
    distances::check(plan, &layout, report);
    let image = write::write(plan, &layout, target, report);
    report.go_on()?;
    Some(deliver(&image, report.take_warnings()))
}

/// All that is known before addresses are.
#[derive(Clone, Copy)]
struct Plan<'a> {
    options: &'a Options,
    program: &'a program::Program<'a>,

    needs: &'a scan::Needs,
    outline: &'a outline::Outline<'a>,
    symbols: &'a symbol_table::SymbolTable,
    dynamic: &'a dynamic::DynamicTables,
}
