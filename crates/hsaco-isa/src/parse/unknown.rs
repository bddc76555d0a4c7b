//! What to say about a mnemonic that has no form here.

use hsaco_table::{Mode, Variant};

use crate::table::Name;
use crate::{Isa, Processor, SyntaxError};

/// The most edits between a misspelt mnemonic and one that is offered in its place.
const NEAR: usize = 3;

pub fn explain(isa: &Isa, mnemonic: &[u8], variant: Option<Variant>, at: usize) -> SyntaxError {
    let (text, here) = (String::from_utf8_lossy(mnemonic), isa.processor().name);
    let (message, help) = match Name::find(mnemonic) {
        None => {
            (format!("unknown instruction `{text}`"), nearest(isa, &text).map(|name| format!("did you mean `{name}`?")))
        }
        Some(name) if name.forms(isa.set()).next().is_none() => {
            (format!("{here} does not have `{text}`"), Some(processors_with(name)))
        }
        Some(name) => match variant.filter(|_| name.forms(isa.set()).any(|form| form.has_mode(isa.mode()))) {
            Some(variant) => {
                (format!("`{text}` has no `{}` form on {here}", variant.suffix()), Some("leave the suffix out".into()))
            }
            None => {
                let needs_wave32 =
                    !isa.wave32() && name.forms(isa.set()).any(|form| form.has_mode(isa.mode() - Mode::WAVE64));
                let other = isa.related_modes().find(|&mode| name.forms(isa.set()).any(|form| form.has_mode(mode)));
                let feature = match other {
                    _ if needs_wave32 => "waves of 32 lanes".to_owned(),
                    Some(mode) if mode.dialect() != isa.mode().dialect() => {
                        format!("the dialect of LLVM {}", mode.dialect().release())
                    }
                    Some(mode) if mode.contains(Mode::FAKE16) => "the feature `real-true16` to be off".to_owned(),
                    _ => "the feature `real-true16`".to_owned(),
                };
                (format!("`{text}` needs {feature}"), None)
            }
        },
    };
    SyntaxError { at, message, help }
}

fn nearest(isa: &Isa, text: &str) -> Option<&'static str> {
    let names = Name::all()
        .iter()
        .filter(|name| name.text().len().abs_diff(text.len()) <= NEAR && name.forms(isa.set()).next().is_some());
    let distances = names.map(|name| (strsim::osa_distance(name.text(), text), name.text()));
    distances.min().filter(|&(distance, _)| distance <= NEAR).map(|(_, name)| name)
}

/// As "it is on gfx900 to gfx90c, gfx1010".
fn processors_with(name: &Name) -> String {
    let has = |processor: &Processor| name.forms(processor.set).next().is_some();
    let real: Vec<&Processor> = Processor::all().iter().filter(|processor| !processor.is_generic()).collect();
    let runs = real.chunk_by(|left, right| has(left) == has(right)).filter(|run| has(run[0]));
    let show = |run: &[&Processor]| match run {
        [first, .., last] => format!("{} to {}", first.name, last.name),
        _ => run[0].name.to_owned(),
    };
    format!("it is on {}", runs.map(show).collect::<Vec<_>>().join(", "))
}
