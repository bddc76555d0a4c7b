//! Expands every row in every format, set and mode, and keeps each different result once.

use std::collections::{BTreeSet, HashMap};

use hsaco_table::{
    Dialect, Expanded, Format, Habits, Mode, Row, Rules, Set, Shape, expand_all, formats, is_known_trait,
};

pub struct Form {
    pub name: String,
    pub suffixed: bool,
    /// The opcode's bits in the first word. Any others are among the shape's fixed bits.
    pub opcode: u32,
    /// The place of its format's opcode in the first word.
    pub opcode_field: u32,
    pub shape: Shape,
    /// A bit for each mode that has it, by `Mode::index`.
    pub modes: u8,
    pub sets: Vec<Set>,
    /// Whether it names whole registers where another form of the set names halves.
    pub is_fallback: bool,
    format_index: usize,
}

/// The forms by name, and within a name in the order in which the parser tries them.
pub fn of_all_sets(rows: &[Row]) -> Result<Vec<Form>, String> {
    let every_format: Vec<Format> = Set::ALL.iter().flat_map(|&set| formats(set)).collect();
    check_words(rows, &every_format)?;
    let (mut forms, mut index) = (Vec::<Form>::new(), HashMap::new());
    for &set in Set::ALL {
        for form in of_set(rows, set)? {
            let key = (form.name.clone(), form.suffixed, form.opcode, form.shape.clone(), form.modes, form.is_fallback);
            match *index.entry(key).or_insert(forms.len()) {
                known if known < forms.len() => forms[known].sets.push(set),
                _ => forms.push(form),
            }
        }
    }
    forms.sort_by_cached_key(|form| {
        (
            form.name.clone(),
            !form.shape.rules.contains(Rules::PREFERRED),
            form.shape.variant,
            form.is_fallback,
            form.format_index,
        )
    });
    Ok(forms)
}

/// A format passes over what it does not know, so a misspelt word would otherwise go unnoticed.
fn check_words(rows: &[Row], formats: &[Format]) -> Result<(), String> {
    let mut known: HashMap<&str, BTreeSet<&str>> = HashMap::new();
    for format in formats {
        let operands = format.operands.iter().map(|entry| entry.0);
        let modifiers = format.modifiers.iter().flat_map(|entry| [entry.0, hsaco_table::modifier_group(entry.0)]);
        known.entry(format.family).or_default().extend(operands.chain(modifiers).chain([format.form]));
    }
    for row in rows {
        let words = known
            .get(row.family.as_str())
            .ok_or_else(|| format!("{}: no family is called {}", row.name, row.family))?;
        let forms = row.forms.iter().map(|form| form.trim_start_matches('-'));
        let traits = row
            .traits
            .iter()
            .filter(|word| !is_known_trait(word))
            .filter_map(|word| word.split(['!', '?', '[', '=']).next());
        if let Some(word) = forms
            .chain(traits)
            .chain(row.operands.iter().map(|spec| spec.field.as_str()))
            .find(|word| !words.contains(word))
        {
            return Err(format!("{}: {} has no `{word}`", row.name, row.family));
        }
    }
    Ok(())
}

fn of_set(rows: &[Row], set: Set) -> Result<Vec<Form>, String> {
    let rows: Vec<&Row> = rows.iter().filter(|row| row.opcode(set).is_some()).collect();
    let formats = formats(set);
    // Each different form, with the modes in which a row gives it.
    let (mut found, mut index) = (Vec::<(&str, usize, Expanded, Vec<Mode>)>::new(), HashMap::new());
    for mode in set.modes_in(set.first_dialect()) {
        // A row means the same in each dialect that it holds in, so one pass serves them all.
        for (name, format_index, mut expanded) in expand_all(&rows, &formats, set, mode | Mode::DIALECTS)? {
            let needs = std::mem::replace(&mut expanded.needs, Mode::empty());
            let at = *index.entry((name, expanded.clone())).or_insert(found.len());
            if at == found.len() {
                found.push((name, format_index, expanded, Vec::new()));
            }
            let modes = Dialect::ALL.map(|dialect| (mode - Mode::DIALECTS) | dialect.mode());
            found[at].3.extend(modes.into_iter().filter(|mode| mode.contains(needs)));
        }
    }
    let mut forms = Vec::new();
    for (name, format_index, Expanded { suffixed, opcode, mut shape, .. }, given) in found {
        shape.fixed |= opcode >> 32 << 32;
        for is_fallback in [false, true] {
            let alike = given.iter().filter(|mode| lacks_halves(set, &given, mode.dialect()) == is_fallback);
            let modes = alike.fold(0, |modes, &mode| modes | understood_in(set, mode));
            if modes != 0 {
                forms.push(Form {
                    name: name.to_owned(),
                    suffixed,
                    opcode: opcode as u32,
                    opcode_field: formats[format_index].opcode.mask() as u32,
                    shape: shape.clone(),
                    modes,
                    sets: vec![set],
                    is_fallback,
                    format_index,
                });
            }
        }
    }
    Ok(forms)
}

/// Whether a dialect gives a form only for whole registers, on a set that can name halves.
fn lacks_halves(set: Set, given: &[Mode], dialect: Dialect) -> bool {
    set >= Set::Gfx1100 && !given.iter().any(|mode| mode.contains(Mode::TRUE16 | dialect.mode()))
}

/// The modes that have a form which a row gives in `mode`, a bit for each.
fn understood_in(set: Set, mode: Mode) -> u8 {
    let dialect = mode.dialect();
    let takes_whole = set < Set::Gfx1100 || Habits::of(dialect).contains(Habits::WHOLE_AMONG_HALVES);
    let mut modes = 0;
    for other in Mode::each().map(|other| other | dialect.mode()) {
        let same_wave = set < Set::Gfx1010 || other.contains(Mode::WAVE32) == mode.contains(Mode::WAVE32);
        let same_halves = other.contains(Mode::TRUE16) == mode.contains(Mode::TRUE16);
        if same_wave && (same_halves || (takes_whole && other.contains(Mode::TRUE16))) {
            modes |= 1 << other.index();
        }
    }
    modes
}
