//! The effects of each form on each set. They lie apart from the forms, so that decoding and printing never load them.

use std::collections::HashMap;
use std::fmt::Debug;

use hsaco_table::{EffectLine, Effects, Row, Set};

use crate::forms::Form;
use crate::{Pool, write_array, write_indices};

pub fn write(source: &mut String, rows: &[Row], lines: &[EffectLine], forms: &[Form]) -> Result<(), String> {
    let mut effects = Pool::new();
    // Rows that share a name on a set are encodings of one instruction.
    let mut by_name: HashMap<(&str, Set), usize> = HashMap::new();
    for row in rows {
        for (set, found) in Effects::of(row, lines)? {
            let index = effects.add(&[found]);
            if by_name.insert((&row.name, set), index).is_some_and(|other| other != index) {
                return Err(format!("the rows of {} differ in their effects on {}", row.name, set.processor()));
            }
        }
    }
    let (mut by_set, mut starts) = (Pool::new(), Vec::new());
    for form in forms {
        let mut indices = vec![0; Set::ALL.len()];
        for &set in &form.sets {
            indices[set as usize] = by_name[&(form.name.as_str(), set)];
        }
        starts.push(by_set.add(&indices) / Set::ALL.len());
    }
    write_array(source, "EFFECTS", "Effects", &effects.items, as_source);
    write_indices(source, "EFFECTS_BY_SET", &by_set.items);
    write_indices(source, "FORM_EFFECTS", &starts);
    Ok(())
}

fn as_source(effects: &Effects) -> String {
    let Effects { class, memory, flow, arithmetic, masking, width, uses } = *effects;
    format!(
        "Effects {{ class: Class::{class:?}, memory: {}, flow: Flow::{flow:?}, arithmetic: {}, masking: {}, \
         width: {}, uses: Uses::from_bits_retain({:#x}) }}",
        optional("Memory", memory),
        optional("Arithmetic", arithmetic),
        optional("Masking", masking),
        optional("AccessWidth", width),
        uses.bits(),
    )
}

fn optional(kind: &str, variant: Option<impl Debug>) -> String {
    match variant {
        Some(variant) => format!("Some({kind}::{variant:?})"),
        None => "None".to_owned(),
    }
}
