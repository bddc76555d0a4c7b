//! Nested fields, as LLVM's indented text or as JSON.

use std::fmt::Display;

use crate::readobj::text::{Text, put};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Text,
    Json,
    IndentedJson,
}

#[derive(Clone, Copy, Default)]
struct Scope {
    is_list: bool,
    has_items: bool,
    /// JSON has no keys in a list, so a labelled item there is an object with one key. It closes with its value.
    is_wrapper: bool,
}

pub struct Scopes<'c, 'a> {
    pub text: Text<'c, 'a>,
    layout: Layout,
    open: Vec<Scope>,
}

impl<'c, 'a> Scopes<'c, 'a> {
    pub fn new(text: Text<'c, 'a>, layout: Layout) -> Self {
        Self { text, layout, open: Vec::new() }
    }

    pub fn is_json(&self) -> bool {
        self.layout != Layout::Text
    }

    /// JSON is a list with an object for each file. Text has neither.
    pub fn begin_document(&mut self) {
        if self.is_json() {
            self.push(true, false);
        }
    }

    pub fn end_document(&mut self) {
        while !self.open.is_empty() {
            self.pop();
        }
    }

    pub fn begin_file(&mut self) {
        if self.is_json() {
            self.begin("", false);
        }
    }

    pub fn end_file(&mut self) {
        if self.is_json() {
            self.pop();
        }
    }

    /// Starts a line of text at the current depth.
    pub fn line(&mut self) -> &mut Text<'c, 'a> {
        self.text.spaces(2 * self.open.len())
    }

    /// Prints text this many levels further in, with no brackets.
    pub fn indented(&mut self, levels: usize, body: impl FnOnce(&mut Self)) {
        let depth = self.open.len();
        self.open.resize(depth + levels, Scope::default());
        body(self);
        self.open.truncate(depth);
    }

    /// An empty label is none.
    pub fn object(&mut self, label: &str, body: impl FnOnce(&mut Self)) {
        self.begin(label, false);
        body(self);
        self.end();
    }

    pub fn list<T>(&mut self, label: &str, items: impl IntoIterator<Item = T>, mut item: impl FnMut(&mut Self, T)) {
        self.begin(label, true);
        for value in items {
            item(self, value);
        }
        self.end();
    }

    /// A list of objects that all have one label.
    pub fn records<T>(
        &mut self,
        [label, item_label]: [&str; 2],
        items: impl IntoIterator<Item = T>,
        mut item: impl FnMut(&mut Self, T),
    ) {
        self.list(label, items, |this, value| this.object(item_label, |this| item(this, value)));
    }

    /// A list of strings, one on each line.
    pub fn lines(&mut self, label: &str, items: impl IntoIterator<Item: AsRef<[u8]>>) {
        self.list(label, items, |this, text| this.string("", text));
    }

    /// A list of strings on one line.
    pub fn words(&mut self, label: &str, items: impl IntoIterator<Item: AsRef<[u8]>>) {
        if self.is_json() {
            return self.lines(label, items);
        }
        self.key(label).raw("[");
        for (index, item) in items.into_iter().enumerate() {
            self.text.raw(if index == 0 { "" } else { ", " }).raw(item);
        }
        self.text.raw("]").end();
    }

    /// A list of numbers on one line.
    pub fn hex_numbers(&mut self, label: &str, numbers: impl Iterator<Item: Into<u64>>) {
        if self.is_json() {
            self.list(label, numbers, |this, number| this.number("", number));
        } else {
            self.words(label, numbers.map(|number| format!("0x{:X}", number.into())));
        }
    }

    pub fn string(&mut self, label: &str, text: impl AsRef<[u8]>) {
        self.key(label);
        if self.is_json() {
            self.json_string(text.as_ref());
        } else {
            self.text.raw(text);
        }
        self.end_value();
    }

    pub fn number(&mut self, label: &str, number: impl Into<u64>) {
        self.key(label).decimal(number.into());
        self.end_value();
    }

    /// A value that is written the same way in both layouts.
    pub fn literal(&mut self, label: &str, value: impl Display) {
        put!(self.key(label), "{value}");
        self.end_value();
    }

    pub fn hex(&mut self, label: &str, number: impl Into<u64>) {
        if self.is_json() {
            self.number(label, number)
        } else {
            self.literal(label, format_args!("0x{:X}", number.into()))
        }
    }

    /// `name (12)`.
    pub fn named_number(&mut self, label: &str, name: impl AsRef<[u8]>, number: impl Into<u64>) {
        if self.is_json() {
            return self.object(label, |this| {
                this.string("Name", name);
                this.number("Value", number);
            });
        }
        self.key(label).raw(name).raw(" (").decimal(number.into()).raw(")").end();
    }

    /// `name (0xC)`, or only the number.
    pub fn named_hex(&mut self, label: &str, name: Option<impl AsRef<[u8]>>, number: impl Into<u64>) {
        match name {
            None => self.hex(label, number),
            Some(name) if self.is_json() => self.named_number(label, name, number),
            Some(name) => put!(self.key(label).raw(name), " (0x{:X})", number.into()).end(),
        }
    }

    /// A word of flags, and the values and names of those that are set.
    pub fn flags(&mut self, label: &str, word: impl Into<u64>, set: impl IntoIterator<Item = (u64, String)>) {
        let mut set: Vec<_> = set.into_iter().collect();
        set.sort_by(|left, right| left.1.cmp(&right.1));
        if self.is_json() {
            return self.object(label, |this| {
                this.number("Value", word);
                this.list("Flags", set, |this, (value, name)| {
                    this.named_hex("", Some(name).filter(|name| !name.is_empty()), value);
                });
            });
        }
        self.begin_with(format_args!("{label} [ (0x{:X})", word.into()), true);
        for (value, name) in set {
            self.named_hex("", Some(name).filter(|name| !name.is_empty()), value);
        }
        self.end();
    }

    /// A few bytes on one line.
    pub fn short_bytes(&mut self, label: &str, bytes: &[u8]) {
        if self.is_json() {
            return self.bytes(label, bytes);
        }
        let bytes: Vec<_> = bytes.iter().map(|byte| format!("{byte:02X}")).collect();
        self.literal(label, format_args!("({})", bytes.join(" ")));
    }

    pub fn bytes(&mut self, label: &str, bytes: &[u8]) {
        if self.is_json() {
            return self.object(label, |this| {
                this.number("Offset", 0_u8);
                this.list("Bytes", bytes, |this, &byte| this.number("", byte));
            });
        }
        self.line().raw(label).raw(" (").end();
        // LLVM sizes the offsets for the start of a row after the last whole one.
        let width = ((bytes.len() & !15).next_power_of_two().ilog2().div_ceil(4) as usize).max(4);
        for (index, row) in bytes.chunks(16).enumerate() {
            put!(self.line(), "  {:0width$X}: ", 16 * index);
            self.text.hex_row(row, b"0123456789ABCDEF").raw("  |").printable(row).raw("|").end();
        }
        self.line().raw(")").end();
    }

    /// Opens a scope of text with a first line of the caller's.
    pub fn begin_with(&mut self, line: impl Display, is_list: bool) {
        put!(self.line(), "{line}").end();
        self.open.push(Scope { is_list, has_items: false, is_wrapper: false });
    }

    fn begin(&mut self, label: &str, is_list: bool) {
        if self.is_json() {
            self.key(label);
        } else {
            self.line().raw(label).raw(if label.is_empty() { "" } else { " " });
        }
        self.push(is_list, false);
    }

    pub fn end(&mut self) {
        self.pop();
        self.end_value();
    }

    fn push(&mut self, is_list: bool, is_wrapper: bool) {
        self.text.raw(if is_list { "[" } else { "{" });
        if !self.is_json() {
            self.text.end();
        }
        self.open.push(Scope { is_list, has_items: false, is_wrapper });
    }

    fn pop(&mut self) {
        let Some(scope) = self.open.pop() else { return };
        match self.layout {
            Layout::Text => _ = self.line(),
            _ if scope.has_items => self.json_break(),
            _ => {}
        }
        self.text.raw(if scope.is_list { "]" } else { "}" });
    }

    /// Writes what comes before a value.
    pub fn key(&mut self, label: &str) -> &mut Text<'c, 'a> {
        if !self.is_json() {
            return self.line().raw(label).raw(if label.is_empty() { "" } else { ": " });
        }
        if self.start_json_item() && !label.is_empty() {
            self.push(false, true);
            self.start_json_item();
        }
        if !label.is_empty() {
            self.json_string(label.as_bytes());
            self.text.raw(if self.layout == Layout::Json { ":" } else { ": " });
        }
        &mut self.text
    }

    fn end_value(&mut self) {
        if !self.is_json() {
            return self.text.end();
        }
        if self.open.last().is_some_and(|scope| scope.is_wrapper) {
            self.pop();
        }
        self.text.hand_on_if_full();
    }

    /// Tells whether the item is one of a list.
    fn start_json_item(&mut self) -> bool {
        let Some(scope) = self.open.last_mut() else { return false };
        let (is_list, follows) = (scope.is_list, std::mem::replace(&mut scope.has_items, true));
        self.text.raw(if follows { "," } else { "" });
        self.json_break();
        is_list
    }

    fn json_break(&mut self) {
        if self.layout == Layout::IndentedJson {
            self.text.end();
            self.line();
        }
    }

    fn json_string(&mut self, text: &[u8]) {
        let text = String::from_utf8_lossy(text);
        let mut rest = text.as_bytes();
        self.text.raw("\"");
        while let Some(at) = rest.iter().position(|&byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
            self.text.raw(&rest[..at]);
            match rest[at] {
                b'\n' => self.text.raw("\\n"),
                b'\r' => self.text.raw("\\r"),
                b'\t' => self.text.raw("\\t"),
                byte @ (b'"' | b'\\') => self.text.raw([b'\\', byte]),
                byte => put!(self.text, "\\u{byte:04x}"),
            };
            rest = &rest[at + 1..];
        }
        self.text.raw(rest).raw("\"");
    }
}
