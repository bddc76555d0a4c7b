//! Runs the program in a folder of its own, which holds the example library as `lib.so`.
#![allow(dead_code, reason = "each test program uses a part")]

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

pub const LIBRARY: &[u8] = include_bytes!("../../../../examples/libsaxpy.so");
pub const PROGRAM: &str = env!("CARGO_BIN_EXE_hsaco");

pub struct Folder(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("lib.so", LIBRARY);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The names in a folder, sorted.
    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The program, with the words of `line` as its arguments.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command
            .args(line.split_whitespace())
            .current_dir(self.0.path())
            .env_remove("CLICOLOR_FORCE")
            .env_remove("COLUMNS");
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        run(&mut self.command(line), b"")
    }

    /// The output of a command that must succeed in silence.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        assert!(ran.code == 0 && ran.err.is_empty(), "{line}: {ran:?}");
        ran.out
    }

    /// Checks the exit code of a command, and that it says `message` on standard error.
    #[track_caller]
    pub fn complains(&self, line: &str, code: i32, message: &str) -> Ran {
        let ran = self.run(line);
        assert!(ran.code == code && ran.err.contains(message), "{line}: {ran:?}");
        ran
    }
}

pub fn run(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { code: output.status.code().expect("no signal"), out: text(&output.stdout), err: text(&output.stderr) }
}

/// A plain bundle of `(ID, contents)` entries.
pub fn bundle(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = Vec::new();
    hsaco_container::plain::write(entries, 1, &mut bytes).unwrap();
    bytes
}

/// The example's code object for a GPU.
pub fn object(gpu: &str) -> Vec<u8> {
    use hsaco_container::{Origin, Search};
    let entries = Search::within(Origin::new("".as_ref()), LIBRARY.to_vec().into()).map_all(|bundle| bundle.entries());
    entries.into_iter().flatten().find(|entry| entry.row.id.contains(gpu)).unwrap().data.load().unwrap().to_vec()
}

/// A zip of `(name, contents)` members, stored as they are.
pub fn zip<'a>(members: impl IntoIterator<Item = (&'a str, Vec<u8>)>) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = rawzip::ZipArchiveWriter::new(&mut bytes);
    for (name, contents) in members {
        let (mut entry, config) = writer.new_file(name).start().unwrap();
        let mut data = config.wrap(&mut entry);
        data.write_all(&contents).unwrap();
        let (_, descriptor) = data.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    writer.finish().unwrap();
    bytes
}
