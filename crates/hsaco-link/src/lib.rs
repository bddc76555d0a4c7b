//! The linker: object files in, a code object that the runtime can load out. It keeps no global state and touches no file.
//!
//! This crate is internal to hsaco. `phases` shows the whole link.

mod apply;
mod build_id;
mod distances;
mod dynamic;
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

pub use options::*;
use report::Report;
pub use report::{Error, Linked};
pub use script::Script;

/// Links with everything that `ld` can ask for.
pub fn link(inputs: &[Input], options: &Options) -> Result<Linked, Error> {
    let mut report = Report::default();
    let output = phases(inputs, options, &mut report);
    report.finish(output)
}

/// The whole link. Each phase reads what the earlier ones returned.
fn phases(inputs: &[Input], options: &Options, report: &mut Report) -> Option<Vec<u8>> {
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
    Some(write::write(plan, &layout, target, report))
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
