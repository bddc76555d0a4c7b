//! A finding in the terms of the checks: steps and register numbers, not yet text and addresses.

use crate::op::Span;
use crate::{Rule, Severity};

#[derive(Clone, Debug)]
pub struct Fault {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// Why that is lower than the rule's.
    pub note: Option<&'static str>,
    /// `{}` stands for the register.
    pub message: String,
    pub register: Option<Span>,
    pub help: String,
    /// A step of the function, and what to say under it.
    pub site: (usize, &'static str),
    pub cause: Option<(usize, &'static str)>,
}

impl Fault {
    pub fn new(rule: &'static Rule, site: (usize, &'static str), message: impl ToString, help: impl ToString) -> Self {
        let (message, help) = (message.to_string(), help.to_string());
        Self { rule, severity: rule.severity, note: None, message, register: None, help, site, cause: None }
    }

    /// Makes an error a warning, if there is a reason.
    pub fn excused(self, reason: Option<&'static str>) -> Self {
        match reason {
            Some(_) if self.severity == Severity::Error => Self { severity: Severity::Warning, note: reason, ..self },
            _ => self,
        }
    }
}

/// `1 wait state`, `2 wait states`.
pub fn counted(count: u8, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
