//! `completions` and `man`.

mod common;

use common::Folder;

#[test]
fn each_shell_gets_the_commands_and_their_flags() {
    let folder = Folder::new();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = folder.ok(&format!("completions {shell}"));
        assert!(["kernels", "objdump", "fail-on"].iter().all(|word| script.contains(word)), "{shell}");
    }
    folder.complains("completions csh", 2, "possible values");
}

#[test]
fn every_command_has_a_man_page_with_its_flags() {
    let folder = Folder::new();
    folder.ok("man -o share/man1");
    let page =
        |name: &str| String::from_utf8(folder.read(&format!("share/man1/{name}.1"))).unwrap().replace("\\-", "-");
    let help = folder.ok("--help");
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let commands: Vec<_> = names.filter(|&name| name != "help").collect();
    assert_eq!(folder.list("share/man1").len(), commands.len() + 1);
    for command in commands {
        assert!(page("hsaco").contains(&format!("hsaco-{command}(1)")), "{command}");
        let (page, help) = (page(&format!("hsaco-{command}")), folder.ok(&format!("{command} --help")));
        let flags = help.split(|c: char| !c.is_alphanumeric() && c != '-').filter(|word| word.starts_with("--"));
        flags.for_each(|flag| assert!(page.contains(flag), "{command} {flag}"));
    }
    folder.complains("man -o lib.so", 2, "lib.so");
}
