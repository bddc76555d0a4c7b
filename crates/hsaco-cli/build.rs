//! Each shared library adds a tenth to the time that a short command takes.

fn main() {
    let is_gnu_linux = [("OS", "linux"), ("ENV", "gnu")]
        .iter()
        .all(|(key, value)| std::env::var(format!("CARGO_CFG_TARGET_{key}")).is_ok_and(|it| it == *value));
    if is_gnu_linux {
        // With the unwinder inside the program, nothing needs libgcc_s.
        println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-Bstatic,-lgcc_eh,--pop-state");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
