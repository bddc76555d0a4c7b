//! Runs the commands that the manual shows. Those of a `console` block must print what follows them there, and those of
//! an `sh` block must succeed. A page's commands run in order, in one folder.
#![cfg(unix)]

mod common;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::{Folder, PROGRAM};

/// Makes the files that pages name in place of the reader's own.
const STAND_INS: &str = r"
    mkdir build ci include
    for name in libfoo.so libggml-hip.so build/libkernels.so; do cp lib.so $name; done
    sed s/gfx90a/gfx942/ examples/scale.s | tee k.s > gemm.s
    hsaco asm k.s -o k.co
    cp k.co kernel.co
    hsaco asm -c k.s -o a.o
    echo 'helper: s_endpgm' | hsaco asm -c - --gpu gfx942 -o b.o
    cp b.o helpers.o
";

struct Example {
    command: String,
    /// `None` in an `sh` block.
    output: Option<String>,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path())
}

fn pages() -> Vec<PathBuf> {
    let files = ["", "docs", "docs/llvm"].into_iter().flat_map(files_in);
    files.filter(|file| file.extension().is_some_and(|extension| extension == "md")).collect()
}

/// Commands of other programs, such as cargo, are left out.
fn examples(page: &str) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", lines) => {
                let lines = lines.replace("\\\n", "");
                examples.extend(lines.lines().map(|line| Example { command: line.trim().into(), output: None }));
            }
            ("console", lines) => {
                for line in lines.lines() {
                    match line.strip_prefix("$ ") {
                        Some(command) => {
                            examples.push(Example { command: command.into(), output: Some(String::new()) })
                        }
                        None => *examples.last_mut().unwrap().output.as_mut().unwrap() += &format!("{line}\n"),
                    }
                }
            }
            _ => {}
        }
    }
    examples.retain(|example| example.command.starts_with("hsaco ") || example.command.contains("| hsaco "));
    examples
}

fn shell(folder: &Folder, script: &str) -> common::Ran {
    let path = format!("{}:{}", Path::new(PROGRAM).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut command = Command::new("sh");
    command.args(["-ec", &format!("exec 2>&1\n{script}")]).current_dir(folder.path(""));
    command.env_clear().env("PATH", path).env("HOME", folder.path(""));
    common::run(&mut command, b"")
}

#[test]
fn commands_do_what_the_pages_say() {
    let mut count = 0;
    for page in pages() {
        let folder = Folder::new();
        for file in files_in("examples").filter(|path| path.is_file()) {
            folder.write(&format!("examples/{}", file.file_name().unwrap().display()), fs::read(&file).unwrap());
        }
        let ran = shell(&folder, STAND_INS);
        assert_eq!(ran.code, 0, "{ran:?}");
        for Example { command, output } in examples(&fs::read_to_string(&page).unwrap()) {
            let ran = shell(&folder, &command);
            match output {
                Some(output) => assert_eq!(ran.out, output, "{}: {command}", page.display()),
                None => assert_eq!(ran.code, 0, "{}: {command}\n{}", page.display(), ran.out),
            }
            count += 1;
        }
    }
    assert!(count > 30, "only {count} commands were found");
}

#[test]
fn links_lead_to_files_and_headings() {
    let anchor = |heading: &str| {
        let kept = |letter: char| letter.is_alphanumeric() || "-_ ".contains(letter);
        heading.trim_start_matches('#').trim().to_lowercase().replace(|letter| !kept(letter), "").replace(' ', "-")
    };
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(file.exists(), "{}: {link}", page.display());
            if !heading.is_empty() {
                let target = fs::read_to_string(file).unwrap();
                let mut headings = target.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|line| anchor(line) == heading), "{}: {link}", page.display());
            }
        }
    }
}
