//! Draws a finding as rustc would, with addresses in the margin where there are no lines.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use hsaco_elf::demangle;
use hsaco_io::text::printable;

use crate::{Finding, Severity, Site, Unchecked};

/// Names of templates can fill a screen.
const LONGEST_NAME: usize = 160;

#[derive(Default)]
struct Styles {
    severity: Style,
    message: Style,
    margin: Style,
}

/// A line of code, with a label under it.
struct Excerpt<'a> {
    /// The source file, if there is one.
    file: Option<&'a str>,
    /// Its line number or address.
    position: u64,
    text: &'a str,
    label: &'a str,
    is_primary: bool,
}

impl Excerpt<'_> {
    fn margin(&self) -> String {
        if self.file.is_some() { self.position.to_string() } else { format!("{:#x}", self.position) }
    }

    fn follows(&self, other: &Self) -> bool {
        self.file.is_some() && self.position.wrapping_sub(other.position) <= 1
    }
}

fn add_excerpts<'a>(site: &'a Site, is_primary: bool, excerpts: &mut Vec<Excerpt<'a>>) {
    let own = Excerpt { file: None, position: site.address, text: &site.instruction, label: site.label, is_primary };
    let Some((first, calls)) = site.lines.split_first() else { return excerpts.push(own) };
    excerpts.push(Excerpt { file: Some(&first.file), position: first.line.into(), text: &first.text, ..own });
    // The outermost call tells the expansions of a macro apart.
    if let Some(call) = calls.last() {
        let (file, position) = (Some(&*call.file), call.line.into());
        excerpts.push(Excerpt { file, position, text: &call.text, label: "expanded from here", is_primary: false });
    }
}

/// A finding as it displays, with the colours of a terminal.
pub fn coloured(finding: &Finding) -> String {
    let colour = match finding.severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Cyan,
    };
    let [severity, margin] = [colour, AnsiColor::Blue].map(|colour| colour.on_default().bold());
    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = finding.draw(&mut text, &Styles { severity, message: Style::new().bold(), margin });
    text
}

impl Finding {
    fn draw(&self, out: &mut dyn Write, styles: &Styles) -> fmt::Result {
        let Styles { severity, message, margin } = styles;
        let mut excerpts = Vec::new();
        for (site, is_primary) in [(&self.cause, false), (&self.site, true)] {
            site.iter().for_each(|site| add_excerpts(site, is_primary, &mut excerpts));
        }
        let width = excerpts.iter().map(|excerpt| excerpt.margin().len()).max().unwrap_or(1);
        write!(out, "{severity}{}[{}]{severity:#}", self.severity, self.rule.name)?;
        writeln!(out, "{message}: {}{message:#}", printable(&self.message))?;
        write!(out, "{:width$}{margin}-->{margin:#} {}", "", printable(&self.place()))?;
        if !excerpts.is_empty() {
            write!(out, "\n{:width$} {margin}|{margin:#}", "")?;
            self.draw_excerpts(&excerpts, width, out, styles)?;
        }
        for (kind, text) in [("help", self.help.as_deref()), ("note", self.note)] {
            if let Some(text) = text {
                write!(out, "\n{:width$} {margin}={margin:#} {message}{kind}{message:#}: {}", "", printable(text))?;
            }
        }
        Ok(())
    }

    fn draw_excerpts(&self, excerpts: &[Excerpt], width: usize, out: &mut dyn Write, styles: &Styles) -> fmt::Result {
        let margin = styles.margin;
        let mut file = excerpts.iter().find(|excerpt| excerpt.is_primary).and_then(|excerpt| excerpt.file);
        for (index, excerpt) in excerpts.iter().enumerate() {
            if let Some(other) = excerpt.file.filter(|_| excerpt.file != file) {
                write!(out, "\n{:width$}{margin}:::{margin:#} {}", "", printable(other))?;
                file = excerpt.file;
            } else if index > 0 && excerpt.file.is_some() && !excerpt.follows(&excerpts[index - 1]) {
                write!(out, "\n{margin}...{margin:#}")?;
            }
            let text = excerpt.text.trim();
            let code = text.split(';').next().and_then(|code| code.split("//").next()).unwrap_or(text).trim_end();
            let (mark, style) = if excerpt.is_primary { ("^", styles.severity) } else { ("-", margin) };
            write!(out, "\n{margin}{:>width$} |{margin:#} {text}", excerpt.margin())?;
            let marks = mark.repeat(code.chars().count().max(1));
            write!(out, "\n{:width$} {margin}|{margin:#} {style}{marks} {}{style:#}", "", excerpt.label)?;
        }
        Ok(())
    }

    fn place(&self) -> String {
        let file = match self.site.as_ref().and_then(|site| site.lines.first()) {
            Some(line) => {
                object_name(&format!("{}:{}:{}", line.file, line.line, line.column), &[], self.target.as_deref())
            }
            None => object_name(&self.file, &self.members, self.target.as_deref()),
        };
        with_function(file, self.kernel.as_deref())
    }
}

/// `pkg.whl(lib.so), gfx942`
fn object_name(file: &str, members: &[String], target: Option<&str>) -> String {
    let members: String = members.iter().map(|member| format!("({member})")).collect();
    format!("{file}{members}{}", target.map(|target| format!(", {target}")).unwrap_or_default())
}

fn with_function(mut place: String, mangled: Option<&str>) -> String {
    if let Some(mangled) = mangled {
        let name = demangle(mangled.as_bytes());
        place += ", in ";
        place.extend(name.chars().take(LONGEST_NAME));
        place.extend(name.chars().nth(LONGEST_NAME).map(|_| '…'));
    }
    place
}

impl fmt::Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let place =
            with_function(object_name(&self.file, &self.members, self.target.as_deref()), self.kernel.as_deref());
        write!(f, "unchecked: {}: {}", printable(&place), printable(&self.reason))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.draw(f, &Styles::default())
    }
}
