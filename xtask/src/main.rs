//! The benchmark, and upkeep of generated files. The tasks for the table run `llvm-mc-22`, or the program in `LLVM_MC`.

mod bench;
mod cases;
mod compare;
mod files;
mod llvm;
mod order;
mod probe;
mod snapshot;

use std::error::Error;

use clap::Parser;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

#[derive(Parser)]
enum Task {
    /// Learn the rows again, and write them to crates/hsaco-isa/table.
    Probe(probe::Options),
    /// Put random instructions through hsaco and LLVM, and list where they differ.
    Compare(compare::Options),
    /// Ask LLVM for the bytes of every row again, and write them to crates/hsaco-isa/tests/snapshot.
    Snapshot,
    /// Time the program on large inputs.
    Bench(bench::Options),
    /// Find the functions that short jobs call, and write them to crates/hsaco-cli/start.order.
    Order(order::Options),
}

fn main() -> Result {
    match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Compare(options) => compare::run(&options),
        Task::Order(options) => order::run(&options),
        Task::Snapshot => snapshot::run(),
        Task::Probe(options) => probe::run(&options),
    }
}
