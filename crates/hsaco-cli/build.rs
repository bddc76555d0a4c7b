//! Links the program so that it starts quickly.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// These run before the program has asked for huge pages, so they are kept far from the others.
const EARLY: &str = ".text.main .text.*ARGV_INIT_ARRAY*";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=start.order");
    if variable("CARGO_CFG_TARGET_OS") != "linux" {
        return Ok(());
    }
    if variable("CARGO_CFG_TARGET_ENV") == "gnu" {
        // With the unwinder inside the program, nothing needs libgcc_s. Each library adds a tenth to a short job.
        println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-Bstatic,-lgcc_eh,--pop-state");
    }
    if variable("PROFILE") == "release" {
        let folder = PathBuf::from(variable("OUT_DIR"));
        let script = folder.join("start.ld");
        fs::write(&script, linker_script(&fs::read_to_string("start.order")?))?;
        let argument = format!("-T{}", script.display());
        if links_with(&argument, &folder)? {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
    Ok(())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Linux maps code 64 KiB at a time. With its functions side by side, a short job needs far fewer of those faults.
/// A name that has gone out of date matches nothing.
fn linker_script(order: &str) -> String {
    let (lines, mut script): (Vec<&str>, _) = (order.lines().collect(), String::new());
    // The functions of one job keep the order that they had.
    for job in lines.split(|line| line.is_empty() || line.starts_with('#')).filter(|names| !names.is_empty()) {
        let patterns: String = job.iter().map(|name| format!(".text.{name}* .text.unlikely.{name}*\n")).collect();
        script += &format!("*({patterns})\n");
    }
    format!(
        "SECTIONS {{ .text.entry : {{ *({EARLY}) }} }} INSERT BEFORE .text;
         SECTIONS {{ .text.start : {{\n{script}}} }} INSERT AFTER .text;\n"
    )
}

/// lld and GNU ld take such a script. gold does not.
fn links_with(argument: &str, folder: &Path) -> io::Result<bool> {
    fs::write(folder.join("trial.rs"), "fn main() {}")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(folder.join("trial.rs")).arg("--out-dir").arg(folder).args([
        "--emit=link",
        "--target",
        &variable("TARGET"),
    ]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.arg(format!("-Clink-arg={argument}")).output()?.status.success())
}
