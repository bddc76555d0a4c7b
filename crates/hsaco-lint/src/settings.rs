//! Which findings are shown, and as what.

use crate::{Rule, Severity};

/// By default every rule has its own severity, and notes are left out.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub pedantic: bool,
    /// Whether a large code object is checked on rayon's current pool, and not on the calling thread.
    pub uses_threads: bool,
    pub allowed: Vec<&'static Rule>,
    /// These win over `allowed`.
    pub denied: Vec<&'static Rule>,
}

impl Settings {
    /// What a finding of this rule and severity is shown as, if at all.
    pub(crate) fn severity(&self, rule: &'static Rule, found: Severity) -> Option<Severity> {
        if self.denied.contains(&rule) {
            return Some(Severity::Error);
        }
        (!self.allowed.contains(&rule) && (self.pedantic || found != Severity::Note)).then_some(found)
    }

    pub(crate) fn shows(&self, rule: &'static Rule) -> bool {
        self.severity(rule, rule.severity).is_some()
    }
}
