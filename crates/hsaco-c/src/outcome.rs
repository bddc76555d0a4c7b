//! A job's result, which owns all that its records point to.

use std::error::Error;
use std::ffi::c_char;
use std::fmt::{Display, Write};
use std::ptr;

use hsaco::lint::{self, Finding};
use hsaco::{TargetId, analysis, asm};
use hsaco_container::Entry;
use hsaco_io::text::printable;

use crate::records::{Diagnostic, Kernel, Object, Severity};

/// Why a job could not start.
pub type Refusal = Box<dyn Error + Send + Sync>;

/// How a job went. The numbers are the command's exit codes.
#[repr(C)]
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Status {
    /// Done, or yes.
    #[default]
    Ok = 0,
    /// The answer of hsaco_check or hsaco_lint is no.
    No = 1,
    /// The job could not be done, or not whole. Of a damaged file, the result still has the sound parts.
    Failed = 2,
}

/// What a job gives. It does not change, so threads may share it.
#[derive(Default)]
pub struct Outcome {
    pub(crate) status: Status,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) objects: Vec<Object>,
    pub(crate) kernels: Vec<Kernel>,
    messages: String,
    /// With a zero after it.
    data: Option<Vec<u8>>,
    /// What the records point to. The bytes stay where they are when the list grows.
    kept: Vec<Vec<u8>>,
}

impl Outcome {
    pub fn finished(mut self) -> Self {
        self.messages = self.messages.replace('\0', "\\0") + "\0";
        self
    }

    pub fn messages(&self) -> *const c_char {
        self.messages.as_ptr().cast()
    }

    pub fn data(&self) -> Option<&[u8]> {
        self.data.as_ref().map(|data| &data[..data.len() - 1])
    }

    /// The system's allocator aligns it.
    pub fn set_data(&mut self, mut data: Vec<u8>) {
        data.reserve_exact(1);
        data.push(0);
        self.data = Some(data);
    }

    pub fn answer(&mut self, is_yes: bool) {
        if !is_yes && self.status == Status::Ok {
            self.status = Status::No;
        }
    }

    pub fn error(&mut self, message: impl Display) {
        self.status = Status::Failed;
        self.add_message(Severity::Error, "error", &message.to_string());
    }

    pub fn warn(&mut self, message: impl Display) {
        self.add_message(Severity::Warning, "warning", &message.to_string());
    }

    fn add_message(&mut self, severity: Severity, label: &str, message: &str) {
        let lines: Vec<_> = message.lines().map(printable).collect();
        let record = self.diagnostic(severity, message, format_args!("{label}: {}", lines.join("\n")));
        self.diagnostics.push(record);
    }

    pub fn add_diagnostic(&mut self, diagnostic: &asm::Diagnostic) {
        let is_error = diagnostic.severity == asm::Severity::Error;
        if is_error {
            self.status = Status::Failed;
        }
        let record = Diagnostic {
            help: self.optional(diagnostic.help.as_ref()),
            file: self.string(&diagnostic.location.file),
            line: diagnostic.location.line,
            column: diagnostic.location.column,
            ..self.diagnostic(
                if is_error { Severity::Error } else { Severity::Warning },
                &diagnostic.message,
                diagnostic,
            )
        };
        self.diagnostics.push(record);
    }

    pub fn add_finding(&mut self, finding: &Finding) {
        let severity = match finding.severity {
            lint::Severity::Error => Severity::Error,
            lint::Severity::Warning => Severity::Warning,
            _ => Severity::Note,
        };
        let line = finding.site.as_ref().and_then(|site| site.lines.first());
        let record = Diagnostic {
            help: self.optional(finding.help.as_ref()),
            file: self.string(line.map_or(&finding.file, |line| &line.file)),
            line: line.map_or(0, |line| line.line),
            column: line.map_or(0, |line| line.column),
            rule: self.string(finding.rule.name),
            kernel: self.optional(finding.kernel.as_ref()),
            address: finding.site.as_ref().map_or(-1, |site| site.address as i64),
            ..self.diagnostic(severity, &finding.message, finding)
        };
        self.diagnostics.push(record);
    }

    /// A record with no place. `drawn` joins the messages.
    fn diagnostic(&mut self, severity: Severity, message: &str, drawn: impl Display) -> Diagnostic {
        let _ = writeln!(self.messages, "{drawn}");
        let (message, none) = (self.string(message), ptr::null());
        Diagnostic {
            severity,
            message,
            help: none,
            file: none,
            line: 0,
            column: 0,
            rule: none,
            kernel: none,
            address: -1,
        }
    }

    pub fn add_object(&mut self, entry: &Entry, data: Option<Vec<u8>>) {
        let record = Object {
            target: self.optional(entry.row.target.as_ref()),
            file: self.string(&entry.origin),
            bundle: entry.bundle,
            offset: entry.file_offset.map_or(-1, |offset| offset as i64),
            size: entry.row.size,
            data: data.map_or(ptr::null(), |data| self.keep(data).cast()),
        };
        self.objects.push(record);
    }

    pub fn add_kernel(&mut self, kernel: &analysis::Kernel, target: Option<&TargetId>) {
        let record = Kernel {
            name: self.string(&kernel.name),
            target: self.optional(target),
            vgprs: kernel.vgprs.into(),
            agprs: figure(kernel.agprs),
            sgprs: figure(kernel.sgprs),
            vgpr_spills: figure(kernel.vgpr_spills),
            sgpr_spills: figure(kernel.sgpr_spills),
            scratch_bytes: kernel.scratch_bytes.into(),
            lds_bytes: kernel.lds_bytes.into(),
            code_bytes: kernel.code_bytes as i64,
            wave_size: kernel.wave_size.into(),
            max_workgroup_size: figure(kernel.max_workgroup_size),
            occupancy: figure(kernel.occupancy),
            max_occupancy: figure(kernel.max_occupancy),
            dynamic_stack: kernel.dynamic_stack,
        };
        self.kernels.push(record);
    }

    fn optional(&mut self, text: Option<impl Display>) -> *const c_char {
        text.map_or(ptr::null(), |text| self.string(text))
    }

    fn string(&mut self, text: impl Display) -> *const c_char {
        self.keep((text.to_string().replace('\0', "\\0") + "\0").into_bytes()).cast()
    }

    fn keep(&mut self, bytes: Vec<u8>) -> *const u8 {
        self.kept.push(bytes);
        self.kept[self.kept.len() - 1].as_ptr()
    }
}

fn figure(known: Option<u32>) -> i64 {
    known.map_or(-1, i64::from)
}
