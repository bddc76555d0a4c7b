//! `llvm-mc` as a black box: many questions in one run, and an answer for each.

use std::collections::HashMap;
use std::io::Write;
use std::process::{Command, Stdio};

use hsaco_isa::{Isa, Processor};
use hsaco_table::{Dialect, Mode};

/// `s_nop 0x5a5a`, the same on every processor. It parts one answer from the next.
const SEPARATOR: [u8; 4] = [0x5a, 0x5a, 0x80, 0xbf];

/// One processor in one mode.
#[derive(Clone)]
pub struct Llvm {
    pub processor: String,
    pub mode: Mode,
}

/// An instruction as `-show-encoding` prints it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    pub text: String,
    /// With zeros where a fixup goes.
    pub bytes: Vec<u8>,
}

/// An instruction, or the message with which it was refused.
pub type Answer = Result<Listed, String>;

/// What is said of a question that makes `llvm-mc` crash.
pub const CRASH: &str = "llvm-mc crashed";

fn program() -> String {
    std::env::var("LLVM_MC").unwrap_or("llvm-mc-22".into())
}

/// The dialect of the release that answers.
pub fn dialect() -> Result<Dialect, String> {
    let program = program();
    let output = Command::new(&program).arg("--version").output();
    let output = output.map_err(|error| format!("cannot run {program} (set LLVM_MC): {error}"))?;
    let text = String::from_utf8_lossy(&output.stdout);
    let major = text.split_once("LLVM version ").and_then(|(_, rest)| rest.split('.').next()?.parse().ok());
    let major = major.ok_or_else(|| format!("{program} --version names no release of LLVM"))?;
    Dialect::of_release(major).ok_or_else(|| format!("LLVM {major} has no dialect yet: see docs/adding-a-gpu.md"))
}

impl Listed {
    /// The first 16 bytes.
    pub fn bits(&self) -> u128 {
        hsaco_table::snapshot::leading_bits(&self.bytes)
    }

    fn read(line: &str) -> Option<Self> {
        let (text, bytes) = line.split_once("; encoding: [")?;
        let byte = |word: &str| word.strip_prefix("0x").and_then(|hex| u8::from_str_radix(hex, 16).ok()).unwrap_or(0);
        Some(Self { text: text.trim().to_owned(), bytes: bytes.trim_end_matches(']').split(',').map(byte).collect() })
    }
}

/// The instructions that one run printed for each question, and its first error on each line.
struct Run {
    listed: Vec<Vec<Listed>>,
    errors: HashMap<usize, String>,
}

impl Llvm {
    /// The features of the mode, by their names in `-mattr`.
    pub fn features(&self) -> [(&'static str, bool); 3] {
        let named =
            [("wavefrontsize32", Mode::WAVE32), ("wavefrontsize64", Mode::WAVE64), ("real-true16", Mode::TRUE16)];
        named.map(|(name, mode)| (name, self.mode.contains(mode)))
    }

    /// The same processor and mode in hsaco.
    pub fn isa(&self) -> Isa {
        let mut isa =
            Isa::new(Processor::named(&self.processor).expect("a known processor")).with_dialect(self.mode.dialect());
        assert!(self.features().iter().all(|&(name, on)| isa.set_feature(name, on)));
        isa
    }

    pub fn assemble(&self, lines: &[String]) -> Vec<Answer> {
        self.in_batches(lines, &|lines| {
            let input: String = lines.iter().flat_map(|line| [line, "\ns_nop 0x5a5a\n"]).collect();
            let run = self.run("-assemble", &input, lines.len())?;
            let answer = |(index, listed): (usize, &Vec<Listed>)| match run.errors.get(&(2 * index + 1)) {
                Some(error) => Err(error.clone()),
                None => listed.first().cloned().ok_or_else(String::new),
            };
            Some(run.listed.iter().enumerate().map(answer).collect())
        })
    }

    /// Each case's instructions, as far as they decode.
    pub fn disassemble(&self, cases: &[Vec<u8>]) -> Vec<Result<Vec<Listed>, String>> {
        let group = |bytes: &[u8]| format!("[{}]\n", bytes.iter().map(u8::to_string).collect::<Vec<_>>().join(","));
        self.in_batches(cases, &|cases| {
            let input: String = cases.iter().map(|bytes| group(bytes) + &group(&SEPARATOR)).collect();
            Some(self.run("-disassemble", &input, cases.len())?.listed.into_iter().map(Ok).collect())
        })
    }

    /// Asks in batches, and takes one apart if it fails, to find the question that is to blame.
    fn in_batches<Q, A>(
        &self,
        questions: &[Q],
        ask: &impl Fn(&[Q]) -> Option<Vec<Result<A, String>>>,
    ) -> Vec<Result<A, String>> {
        const BATCH: usize = 8192;
        if questions.is_empty() {
            return Vec::new();
        }
        let parts = match (questions.len() <= BATCH).then(|| ask(questions)).flatten() {
            Some(answers) => return answers,
            None if questions.len() == 1 => return vec![Err(CRASH.to_owned())],
            None => questions.chunks(questions.len().div_ceil(4).min(BATCH)),
        };
        parts.flat_map(|part| self.in_batches(part, ask)).collect()
    }

    fn run(&self, action: &str, input: &str, questions: usize) -> Option<Run> {
        let program = program();
        let features = self.features().map(|(name, on)| format!("{}{name}", if on { '+' } else { '-' }));
        let mut source = tempfile::NamedTempFile::new().expect("a temporary file");
        source.write_all(input.as_bytes()).expect("room for a temporary file");
        // Its many small writes of diagnostics are much quicker to a file than to a pipe.
        let errors = tempfile::NamedTempFile::new().expect("a temporary file");
        let output = Command::new(&program)
            .args([action, "-triple=amdgcn", "-show-encoding"])
            .args([format!("-mcpu={}", self.processor), format!("-mattr={}", features.join(","))])
            .arg(source.path())
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .stdin(Stdio::null())
            .stderr(errors.reopen().expect("a temporary file"))
            .output()
            .unwrap_or_else(|error| panic!("cannot run {program} (set LLVM_MC): {error}"));
        output.status.code().filter(|&code| code <= 1)?;
        let mut complaints = HashMap::new();
        for line in String::from_utf8_lossy(&std::fs::read(errors.path()).ok()?).lines() {
            if let Some((place, message)) = line.split_once("error: ")
                && let Some(number) = place.split(':').nth(1).and_then(|number| number.parse().ok())
            {
                complaints.entry(number).or_insert_with(|| message.to_owned());
            }
        }
        let printed: Vec<Listed> = String::from_utf8_lossy(&output.stdout).lines().filter_map(Listed::read).collect();
        let mut listed: Vec<Vec<Listed>> =
            printed.split(|listed| listed.bytes == SEPARATOR).map(<[_]>::to_vec).collect();
        listed.pop();
        (listed.len() == questions).then_some(Run { listed, errors: complaints })
    }
}
