//! Lists the kernels in libraries: `cargo run -p hsaco --example list_kernels -- examples/libsaxpy.so`.

use std::process::ExitCode;

use hsaco::analysis::{Inputs, kernels};

fn main() -> ExitCode {
    let inventory = kernels(&Inputs::paths(std::env::args_os().skip(1)));
    for (object, kernel) in inventory.kernels() {
        let target = object.target.as_ref().map_or("unknown".into(), ToString::to_string);
        // The name is the file's, so it is escaped before it reaches a terminal.
        let name = kernel.demangled();
        println!("{target:16} {:3} VGPRs {:5} B LDS  {}", kernel.vgprs, kernel.lds_bytes, name.escape_debug());
    }
    // A damaged part does not hide the sound ones.
    for damage in &inventory.damage {
        eprintln!("warning: {}", damage.to_string().escape_debug());
    }
    if inventory.damage.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
