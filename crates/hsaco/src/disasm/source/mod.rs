//! Complete source for a linked code object: `asm` turns it back into the same loaded bytes at the same addresses.
//!
//! Whatever holds an address is written as a name, so that an edit moves everything as a rebuild would. What the linker
//! makes is left to the linker. The source is assembled and linked once before it is returned, to prove it.

mod code;
mod data;
mod descriptor;
mod image;
mod marks;
mod pieces;
mod print;
mod recipe;
mod spelling;
mod trace;

use rayon::prelude::*;

use crate::asm::Assembler;
use crate::link;
use crate::object::{Elf, Section};
use image::Image;
use print::Printer;
use recipe::Addresses;

pub struct Source {
    pub text: Vec<u8>,
    /// One for each computed address that stays a number.
    pub warnings: Vec<String>,
    /// Why the text does not give the code object back, if it does not.
    pub flaw: Option<String>,
}

/// How much is checked while the source is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Care {
    /// Nothing. What compilers write nearly always comes back, which the proof of the whole then shows.
    Whole,
    /// Each instruction, descriptor and note. One that does not come back is written as data.
    Parts,
}

impl Source {
    pub fn of(code_object: &[u8]) -> Result<Self, Box<dyn std::error::Error>> {
        let image = &Image::read(code_object)?;
        let pieces = &pieces::cut(image);
        let traces: &Vec<_> = &pieces.par_iter().map(|piece| trace::trace(image, piece)).collect();
        let marks = &marks::place(image, pieces, traces);
        let warnings = traces
            .iter()
            .flat_map(|trace| &trace.lost)
            .map(|&address| format!("{}: {}", image.describe_place(address), trace::LOST));

        let attempt = |care| prove(image, Printer { image, marks, care }.print(pieces, traces));
        let (text, flaw) =
            Some(attempt(Care::Whole)).filter(|(_, flaw)| flaw.is_none()).unwrap_or_else(|| attempt(Care::Parts));
        Ok(Self { text, warnings: warnings.collect(), flaw })
    }
}

/// Ends the text with the plainest recipe that gives the image back, and says what differs if none does.
fn prove(image: &Image, mut text: Vec<u8>) -> (Vec<u8>, Option<String>) {
    let object = match Assembler::new().assemble("source", &text) {
        Ok(assembled) => assembled.object,
        Err(error) => {
            let first = error.diagnostics.first().map(|it| format!("line {}: {}", it.location.line, it.message));
            recipe::print(&recipe::settings(image, None, Addresses::Free), &mut text);
            return (text, Some(first.unwrap_or_default()));
        }
    };
    let header = Elf::parse(&object).ok().map(|elf| elf.header);
    let attempt = |addresses| {
        let settings = recipe::settings(image, header, addresses);
        let flaw = relink(image, &object, &settings).err();
        (settings, flaw)
    };
    let (settings, flaw) =
        Some(attempt(Addresses::Free)).filter(|(_, flaw)| flaw.is_none()).unwrap_or_else(|| attempt(Addresses::Pinned));
    recipe::print(&settings, &mut text);
    (text, flaw)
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
    let place = |header: &Section| (header.address, header.size);
    let is_same = |(old, new): &(&image::Area, &image::Area)| {
        (old.name, place(&old.header), old.bytes) == (new.name, place(&new.header), new.bytes)
    };
    match image.areas.iter().zip(&rebuilt).find(|pair| !is_same(pair)) {
        Some((old, _)) => Err(format!("section {} comes out differently", spelling::shown(old.name))),
        None if image.areas.len() != rebuilt.len() => Err("the number of loaded sections comes out differently".into()),
        None => Ok(()),
    }
}
