//! A YAML document as a tree that knows where each of its parts came from.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::Display;

use hsaco_abi::metadata::scalar;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span, StrInput};

use crate::elf_names::Names;

/// Descriptions nest 7 deep.
const MAX_DEPTH: usize = 64;

/// A fault in the description. Lines and columns count from 1.
#[derive(Debug)]
pub struct Error {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

fn error_at(place: Marker, message: impl Display) -> Error {
    Error { line: place.line(), column: place.col() + 1, message: message.to_string() }
}

pub struct Node<'a> {
    place: Marker,
    body: Body<'a>,
    /// Whether a key was asked of it, though it is no map.
    was_taken_for_map: Cell<bool>,
}

enum Body<'a> {
    /// Nothing after a key. It stands for an empty string, list or map.
    Empty,
    Scalar(Cow<'a, str>),
    List(Vec<Node<'a>>),
    Map(Vec<Entry<'a>>),
}

struct Entry<'a> {
    key: Node<'a>,
    /// `None` for `<none>`, with which a macro can take a key away.
    value: Option<Node<'a>>,
    was_read: Cell<bool>,
}

/// One document of a stream.
pub struct Document<'a> {
    /// Without its `!`.
    pub tag: String,
    pub root: Node<'a>,
}

impl<'a> Document<'a> {
    /// The document with this number, counted from 1, if the stream has that many.
    pub fn parse(text: &'a str, number: usize) -> Result<Option<Self>> {
        let mut events = Events(Parser::new_from_str(text));
        let mut started = 0;
        while started < number.max(1) {
            match events.next()?.0 {
                Event::DocumentStart(_) => started += 1,
                Event::StreamEnd => return Ok(None),
                _ => {}
            }
        }
        let (event, span) = events.next()?;
        let tag = match &event {
            Event::MappingStart(_, Some(tag)) | Event::Scalar(.., Some(tag)) => tag.suffix.clone(),
            _ => String::new(),
        };
        let root = events.node(event, span, 0)?;
        Ok((number > 0).then_some(Self { tag, root }))
    }
}

struct Events<'a>(Parser<'a, StrInput<'a>>);

impl<'a> Events<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span)> {
        let event = self.0.next_event().unwrap_or(Ok((Event::StreamEnd, Span::default())));
        event.map_err(|error| error_at(*error.marker(), error.info()))
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node<'a>> {
        let place = span.start;
        let body = match event {
            _ if depth == MAX_DEPTH => return Err(error_at(place, format!("values nest more than {depth} deep"))),
            Event::Scalar(text, ScalarStyle::Plain, ..) if text == "~" || text.is_empty() => Body::Empty,
            Event::Scalar(text, ..) => Body::Scalar(text),
            Event::SequenceStart(..) => Body::List(self.children(depth)?),
            Event::MappingStart(..) => {
                let (mut children, mut entries) = (self.children(depth)?.into_iter(), Vec::new());
                while let (Some(key), Some(value)) = (children.next(), children.next()) {
                    let value = (!matches!(value.text(), Ok("<none>"))).then_some(value);
                    entries.push(Entry { key, value, was_read: Cell::new(false) });
                }
                Body::Map(entries)
            }
            _ => return Err(error_at(place, "aliases are not supported")),
        };
        Ok(Node { place, body, was_taken_for_map: Cell::new(false) })
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Node<'a>>> {
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, _) => return Ok(children),
                (event, span) => children.push(self.node(event, span, depth + 1)?),
            }
        }
    }
}

impl<'a> Node<'a> {
    pub fn error(&self, message: impl Display) -> Error {
        error_at(self.place, message)
    }

    pub fn text(&self) -> Result<&str> {
        match &self.body {
            Body::Empty => Ok(""),
            Body::Scalar(text) => Ok(text),
            _ => Err(self.error("expected a scalar")),
        }
    }

    pub fn list(&self) -> Result<&[Node<'a>]> {
        match &self.body {
            Body::Empty => Ok(&[]),
            Body::List(items) => Ok(items),
            _ => Err(self.error("expected a sequence")),
        }
    }

    pub fn number<T: TryFrom<u64>>(&self) -> Result<T> {
        self.named(&Names::NONE)
    }

    /// A number, or its name.
    pub fn named<T: TryFrom<u64>>(&self, names: &Names) -> Result<T> {
        self.number_or(names.value(self.text()?))
    }

    /// The number that this text is known to name, or else the number that it spells.
    pub fn number_or<T: TryFrom<u64>>(&self, known: Option<u64>) -> Result<T> {
        let text = self.text()?;
        let number = known.or_else(|| scalar::unsigned(text.as_bytes()));
        let number = number.ok_or_else(|| self.error(format!("'{text}' is neither a number nor a known name")))?;
        number.try_into().map_err(|_| self.error(format!("{text} does not fit in {} bits", 8 * size_of::<T>())))
    }

    /// A list of the names of bits, or one number.
    pub fn bits<T: TryFrom<u64>>(&self, names: &Names) -> Result<T> {
        let Ok(items) = self.list() else { return self.number() };
        let bits = items.iter().try_fold(0, |bits, item| Ok(bits | item.named::<u64>(names)?))?;
        bits.try_into().map_err(|_| self.error("too many bits"))
    }

    pub fn boolean(&self) -> Result<bool> {
        match self.text()? {
            "true" => Ok(true),
            "false" => Ok(false),
            _ => Err(self.error("expected true or false")),
        }
    }

    /// Bytes, written as pairs of hexadecimal digits.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let text = self.text()?;
        let mut bytes = vec![0; text.len() / 2];
        hex::decode_to_slice(text, &mut bytes).map_err(|cause| self.error(format!("bad hexadecimal data: {cause}")))?;
        Ok(bytes)
    }

    /// The value of a key of this map.
    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        let Body::Map(entries) = &self.body else {
            self.was_taken_for_map.set(!matches!(self.body, Body::Empty));
            return None;
        };
        let entry = entries.iter().find(|entry| matches!(&entry.key.body, Body::Scalar(text) if text == key))?;
        entry.was_read.set(true);
        entry.value.as_ref()
    }

    pub fn require(&self, key: &str) -> Result<&Node<'a>> {
        let value = self.get(key);
        self.check_kind()?;
        value.ok_or_else(|| self.error(format!("missing required key '{key}'")))
    }

    pub fn optional<T: TryFrom<u64>>(&self, key: &str) -> Result<Option<T>> {
        self.get(key).map(Self::number).transpose()
    }

    /// The number under a key, or else `default`.
    pub fn or<T: TryFrom<u64>>(&self, key: &str, default: T) -> Result<T> {
        Ok(self.optional(key)?.unwrap_or(default))
    }

    /// The number or name under a key, or else 0.
    pub fn named_or_zero<T: TryFrom<u64> + Default>(&self, key: &str, names: &Names) -> Result<T> {
        self.get(key).map_or(Ok(T::default()), |node| node.named(names))
    }

    pub fn text_or_empty(&self, key: &str) -> Result<&str> {
        self.get(key).map_or(Ok(""), Self::text)
    }

    pub fn list_or_empty(&self, key: &str) -> Result<&[Node<'a>]> {
        self.get(key).map_or(Ok(&[]), Self::list)
    }

    pub fn bytes_or_empty(&self, key: &str) -> Result<Vec<u8>> {
        self.get(key).map_or(Ok(Vec::new()), Self::bytes)
    }

    fn check_kind(&self) -> Result<()> {
        if self.was_taken_for_map.get() { Err(self.error("expected a mapping")) } else { Ok(()) }
    }

    /// Refuses the first key that nothing has asked for: a slip, a repeat, or something that we lack.
    pub fn check_all_read(&self) -> Result<()> {
        self.check_kind()?;
        match &self.body {
            Body::List(items) => {
                for item in items {
                    item.check_all_read()?;
                }
            }
            Body::Map(entries) => {
                for entry in entries {
                    let Some(value) = &entry.value else { continue };
                    if !entry.was_read.get() {
                        let key = entry.key.text()?;
                        let is_repeat =
                            entries.iter().any(|it| it.was_read.get() && it.key.text().is_ok_and(|it| it == key));
                        let fault = if is_repeat { "duplicated mapping" } else { "unknown" };
                        return Err(entry.key.error(format!("{fault} key '{key}'")));
                    }
                    value.check_all_read()?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_nested(open: &str, close: &str, depth: usize) -> Result<()> {
        let text = format!("{}leaf{}", open.repeat(depth - 1), close.repeat(depth - 1));
        let root = Document::parse(&text, 1)?.unwrap().root;
        let mut node = &root;
        while node.text().is_err() {
            node = node.list().map_or_else(|_| node.get("a").unwrap(), |items| &items[0]);
        }
        root.check_all_read()
    }

    #[test]
    fn the_deepest_description_fits_a_small_stack() {
        let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(|| {
            for (open, close) in [("[", "]"), ("{a: ", "}"), ("- ", "")] {
                read_nested(open, close, MAX_DEPTH).unwrap();
                assert_eq!(
                    read_nested(open, close, MAX_DEPTH + 1).unwrap_err().message,
                    "values nest more than 64 deep"
                );
            }
        });
        thread.unwrap().join().unwrap();
    }
}
