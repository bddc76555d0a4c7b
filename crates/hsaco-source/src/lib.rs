//! Complete source for a code object: `asm` turns it back into the same loaded bytes at the same addresses.
//!
//! Whatever holds an address is written as a name, so that an edit moves everything as a rebuild would. Where that cannot be
//! done, the source asserts what the address depends on. What the linker makes is left to the linker.
//! The source is assembled and linked once before it is returned, to prove it.
//!
//! This crate is internal to hsaco.

mod anchors;
mod code;
mod data;
mod descriptor;
mod distances;
mod guards;
mod image;
mod marks;
mod pieces;
mod print;
mod recipe;
mod spelling;
mod trace;
mod zero_sources;

use anchors::Anchors;
use hsaco_asm::Assembler;
use hsaco_elf::Elf;
use hsaco_link as link;
use image::Image;
use object::elf::ET_REL;
use print::Printer;
use rayon::prelude::*;
use recipe::Addresses;

pub struct Source {
    pub text: Vec<u8>,
    /// One for each computed address that stays a number.
    pub warnings: Vec<String>,
    /// Why the text does not give the code object back, if it does not.
    pub mismatch: Option<String>,
}

/// How much is checked while the source is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verify {
    /// Nothing. What compilers write nearly always comes back, which the proof of the whole then shows.
    WholeObject,
    /// Each instruction, descriptor and note. One that does not come back has its odd bits spelled out, or is written as data.
    EachPiece,
}

impl Source {
    pub fn of(code_object: &[u8]) -> Result<Self, Box<dyn std::error::Error>> {
        if Elf::parse(code_object)?.header.kind == ET_REL {
            return Self::of(&link_alone(code_object)?);
        }
        let image = &Image::read(code_object)?;
        let pieces = &pieces::cut(image);
        let anchors = &Anchors::of(image, pieces);
        let traces: &Vec<_> = &pieces.par_iter().map(|piece| trace::trace(image, anchors, piece)).collect();
        let guards = &guards::find(image, pieces, traces, anchors);
        let marks = &marks::place(image, pieces, traces, anchors, guards);
        let printer = Printer { image, marks, anchors, guards, verify: Verify::WholeObject };
        let warnings = traces
            .iter()
            .flat_map(|trace| &trace.lost)
            .map(|&address| format!("{}: {}", image.describe_place(address), trace::LOST));

        let mut proven = prove(image, printer.print(pieces, traces));
        if proven.mismatch.is_some() {
            // Slower: a piece that does not assemble back is written as data.
            proven = prove(image, Printer { verify: Verify::EachPiece, ..printer }.print(pieces, traces));
        }
        Ok(Self { warnings: warnings.collect(), ..proven })
    }
}

/// The source of an object file is that of the code object that it links to.
fn link_alone(object: &[u8]) -> Result<Vec<u8>, String> {
    let options = link::Options { unresolved: link::Unresolved::Nothing, ..link::Options::default() };
    match link::link(&[link::Input::new("the object", object)], &options) {
        Ok(linked) => Ok(linked.code_object),
        Err(error) => {
            Err(format!("it does not link alone, so link it with what it needs first: {}", error.errors.join("; ")))
        }
    }
}

/// Ends the text with the plainest recipe that gives the image back, and says what differs if none does.
fn prove(image: &Image, mut text: Vec<u8>) -> Source {
    let (settings, mismatch) = match Assembler::new().assemble("source", &text) {
        Ok(assembled) => find_recipe(image, &assembled.object),
        Err(error) => {
            let first = error.diagnostics.first().map(|it| format!("line {}: {}", it.location.line, it.message));
            (recipe::settings(image, None, Addresses::Free), Some(first.unwrap_or_default()))
        }
    };
    recipe::print(&settings, &mut text);
    Source { text, warnings: Vec::new(), mismatch }
}

fn find_recipe(image: &Image, object: &[u8]) -> (Vec<String>, Option<String>) {
    let header = Elf::parse(object).ok().map(|elf| elf.header);
    let free = recipe::settings(image, header, Addresses::Free);
    if relink(image, object, &free).is_ok() {
        return (free, None);
    }
    let pinned = recipe::settings(image, header, Addresses::Pinned);
    let mismatch = relink(image, object, &pinned).err();
    (pinned, mismatch)
}

/// Links an object by a recipe. The error says how the result differs from the image.
fn relink(image: &Image, object: &[u8], settings: &[String]) -> Result<(), String> {
    let mut options = link::Options::default();
    for setting in settings {
        link::recipe::apply(setting, &mut options).ok_or_else(|| format!("the linker has no setting '{setting}'"))?;
    }
    let linked =
        link::link(&[link::Input::new("source", object)], &options).map_err(|error| error.errors.join("; "))?;
    let elf = Elf::parse(&linked.code_object).map_err(|error| error.to_string())?;
    let rebuilt = image::loaded_sections(&elf).map_err(|error| error.to_string())?;
    match image.sections.iter().zip(&rebuilt).find(|(old, new)| !old.is_same_as(new)) {
        Some((old, _)) => Err(format!("section {} comes out differently", spelling::shown(old.name))),
        None if image.sections.len() != rebuilt.len() => {
            Err("the number of loaded sections comes out differently".into())
        }
        None => Ok(()),
    }
}
