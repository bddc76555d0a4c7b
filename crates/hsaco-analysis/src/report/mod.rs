//! One HTML page about some kernels. It carries its data, style and script, and loads nothing.
//!
//! `libraries` groups the files and works out what pruning would save, and `rows` fits the kernels into the page.

mod libraries;
mod rows;

use std::io::{self, Write};
use std::sync::Arc;

use hsaco_io::text::printable;
use libraries::{Libraries, Saving, StoredBundle};
use rows::Rows;
use serde::Serialize;

use super::html::Page;
use super::inventory::survey;
use super::{CodeObject, Inputs, Inventory, sound_and_damaged};

const PAGE: Page = Page {
    title: "GPU kernels",
    body: include_str!("page.html"),
    style: include_str!("page.css"),
    script: include_str!("page.js"),
};
/// How many of the parts that could not be read the page names.
const MOST_DAMAGE: usize = 50;

/// What the page of `hsaco report` shows.
pub struct Overview {
    pub inventory: Inventory,
    libraries: Libraries,
    savings: Vec<Saving>,
}

/// What `page.js` reads.
#[derive(Serialize)]
struct Data<'a> {
    title: &'a str,
    damage: Vec<String>,
    savings: &'a [Saving],
    #[serde(flatten)]
    rows: Rows,
}

impl Overview {
    pub fn of(inputs: &Inputs) -> Self {
        let (found, damage) = sound_and_damaged(survey(inputs, |bundle| {
            let stored = Arc::new(StoredBundle::of(bundle));
            move |_, _: &CodeObject| stored.clone()
        }));
        let (objects, bundles): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let libraries = Libraries::of(&objects, &bundles, &inputs.roots());
        // With only some GPUs' code, what the others take is not known.
        let savings = if inputs.wants_target(None) { libraries.savings(&objects, &bundles) } else { Vec::new() };
        Self { inventory: Inventory { objects, damage }, libraries, savings }
    }

    pub fn write_page(&self, title: &str, out: &mut dyn Write) -> io::Result<()> {
        let all_damage = &self.inventory.damage;
        let mut damage: Vec<_> = all_damage.iter().take(MOST_DAMAGE).map(ToString::to_string).collect();
        if all_damage.len() > MOST_DAMAGE {
            damage.push(format!("{} more parts", all_damage.len() - MOST_DAMAGE));
        }
        let rows = Rows::fitted(&self.inventory, &self.libraries);
        let data = Data { title: &printable(title), damage, savings: &self.savings, rows };
        PAGE.write(&data, out)
    }
}
