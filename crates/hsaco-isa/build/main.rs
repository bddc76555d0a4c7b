//! Compiles the rows in `table/` into the static arrays that `src/table.rs` reads.

mod canonical;
mod dispatch;
mod effects;
mod forms;

use std::collections::{BTreeMap, HashMap};
use std::fmt::{Debug, Write};
use std::hash::Hash;
use std::path::Path;
use std::{env, fs};

use hsaco_table::{Alias, Bit, EffectLine, Modifier, Operand, Row, SPAN_LENGTH_BITS, Set, Shape, Variant, name_hash};

use forms::Form;

/// The slots in the hash table of mnemonics: a power of two, and over twice their number.
const NAME_SLOTS: usize = 8192;

fn main() {
    println!("cargo::rerun-if-changed=table");
    match compile() {
        Ok(source) => fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join("table.rs"), source).unwrap(),
        Err(error) => println!("cargo::error={error}"),
    }
}

fn compile() -> Result<String, String> {
    let Table { rows, aliases, effects } = read_table()?;
    let forms = forms::of_all_sets(&rows)?;
    let mut source = String::new();
    let spellings = write_names(&mut source, &forms, &aliases)?;
    write_forms(&mut source, &forms, &spellings);
    dispatch::write(&mut source, &forms);
    effects::write(&mut source, &rows, &effects, &forms).map_err(|error| format!("table/effects.txt: {error}"))?;
    Ok(source)
}

#[derive(Default)]
struct Table {
    rows: Vec<Row>,
    aliases: Vec<Alias>,
    effects: Vec<EffectLine>,
}

fn read_table() -> Result<Table, String> {
    let mut paths: Vec<_> = fs::read_dir("table").unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut table = Table::default();
    for path in paths {
        let text = fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        let read = match path.file_name().and_then(|name| name.to_str()) {
            Some("aliases.txt") => Alias::read_all(&text).map(|aliases| table.aliases = aliases),
            Some("effects.txt") => EffectLine::read_all(&text).map(|effects| table.effects = effects),
            _ => Row::read_all(&text).map(|rows| table.rows.extend(rows)),
        };
        read.map_err(|error| format!("{}:{error}", path.display()))?;
    }
    Ok(table)
}

fn write_array<T>(source: &mut String, name: &str, kind: &str, items: &[T], show: impl Fn(&T) -> String) {
    writeln!(source, "pub(super) static {name}: [{kind}; {}] = [", items.len()).unwrap();
    source.extend(items.iter().map(|item| show(item) + ",\n"));
    source.push_str("];\n");
}

/// A long array of numbers compiles much sooner as a string of bytes.
fn write_numbers<const N: usize>(source: &mut String, name: &str, numbers: impl Iterator<Item = [u8; N]>) {
    let bytes: Vec<u8> = numbers.flatten().collect();
    let (text, count) = (bytes.escape_ascii(), bytes.len() / N);
    writeln!(
        source,
        "pub(super) static {name}: [[u8; {N}]; {count}] = *b\"{text}\".as_chunks().0.first_chunk().unwrap();"
    )
    .unwrap();
}

fn write_indices(source: &mut String, name: &str, indices: &[usize]) {
    write_numbers(source, name, indices.iter().map(|&index| u16::try_from(index).unwrap().to_le_bytes()));
}

fn debug(item: &impl Debug) -> String {
    format!("{item:?}")
}

/// A flat array in which equal runs of items are stored once.
struct Pool<T> {
    items: Vec<T>,
    starts: HashMap<Vec<T>, usize>,
}

impl<T: Clone + Eq + Hash> Pool<T> {
    fn new() -> Self {
        Self { items: Vec::new(), starts: HashMap::new() }
    }

    /// Where the run starts.
    fn add(&mut self, run: &[T]) -> usize {
        *self.starts.entry(run.to_vec()).or_insert_with(|| {
            self.items.extend_from_slice(run);
            self.items.len() - run.len()
        })
    }

    /// The run as the number in a `Span`.
    fn span(&mut self, run: &[T]) -> u32 {
        assert!(run.len() >> SPAN_LENGTH_BITS == 0);
        (self.add(run) << SPAN_LENGTH_BITS | run.len()).try_into().unwrap()
    }
}

/// Adds the form at `index` to a name's lists, on those of `sets` that have it.
fn add_meaning(by_set: &mut Vec<Vec<usize>>, index: usize, form: &Form, sets: &[Set]) {
    by_set.resize(Set::ALL.len(), Vec::new());
    for &set in form.sets.iter().filter(|set| sets.contains(set)) {
        by_set[set as usize].push(index);
    }
}

/// Writes the mnemonics and their hash table. Returns the `Span` of each one's text.
fn write_names<'a>(
    source: &mut String,
    forms: &'a [Form],
    aliases: &'a [Alias],
) -> Result<HashMap<&'a str, u32>, String> {
    let mut names: BTreeMap<&str, Vec<Vec<usize>>> = BTreeMap::new();
    for (index, form) in forms.iter().enumerate() {
        add_meaning(names.entry(&form.name).or_default(), index, form, Set::ALL);
    }
    for alias in aliases {
        // With the suffix `_e64`, it stands for that encoding alone.
        let long = alias.name.strip_suffix(Variant::E64.suffix());
        let name = long.unwrap_or(&alias.name);
        let run = forms.partition_point(|form| *form.name < *name)..forms.partition_point(|form| *form.name <= *name);
        if run.is_empty() {
            return Err(format!("the alias {} names no row", alias.alias));
        }
        for index in run {
            if long.is_none() || forms[index].shape.variant == Variant::E64 {
                add_meaning(names.entry(&alias.alias).or_default(), index, &forms[index], &alias.sets);
            }
        }
    }
    assert!(2 * names.len() < NAME_SLOTS);
    let (mut text, mut spellings, mut entries, mut slots) =
        (Pool::new(), HashMap::new(), Vec::new(), vec![u16::MAX; NAME_SLOTS]);
    for (number, &name) in names.keys().enumerate() {
        let home = name_hash(name.as_bytes());
        let slot = (home..).map(|slot| slot % NAME_SLOTS).find(|&slot| slots[slot] == u16::MAX).unwrap();
        slots[slot] = number as u16;
        let spelling = text.span(name.as_bytes());
        entries.push(format!("Name {{ text: Span({spelling}), number: {number} }}"));
        spellings.insert(name, spelling);
    }
    let mut lists = Pool::new();
    let by_set = (0..Set::ALL.len()).flat_map(|set| names.values().map(move |by_set| &by_set[set]));
    let meanings: Vec<u32> = by_set.map(|list| lists.span(list)).collect();
    // The printer copies a fixed number of bytes from the start of a name.
    text.items.extend([b' '; 64]);
    writeln!(source, "pub(super) static NAME_TEXT: &[u8] = b\"{}\";", text.items.escape_ascii()).unwrap();
    write_array(source, "NAMES", "Name", &entries, String::clone);
    write_numbers(source, "MEANINGS", meanings.iter().map(|span| span.to_le_bytes()));
    write_indices(source, "FORM_LISTS", &lists.items);
    write_numbers(source, "NAME_SLOTS", slots.iter().map(|slot| slot.to_le_bytes()));
    Ok(spellings)
}

fn write_forms(source: &mut String, forms: &[Form], spellings: &HashMap<&str, u32>) {
    let mut shapes = Pool::new();
    // The shapes of one set lie together, so that a short job touches few pages of them.
    for set in Set::ALL {
        for form in forms.iter().filter(|form| form.sets[0] == *set) {
            shapes.add(std::slice::from_ref(&form.shape));
        }
    }
    let mut entries = Vec::new();
    for Form { name, suffixed, opcode, shape, modes, .. } in forms {
        let shape = shapes.add(std::slice::from_ref(shape));
        let name = spellings[name.as_str()];
        entries.push(format!(
            "Form {{ name: Span({name}), suffixed: {suffixed}, opcode: {opcode}, shape: {shape}, modes: {modes} }}"
        ));
    }
    write_array(source, "FORMS", "Form", &entries, String::clone);
    let (mut operands, mut modifiers, mut modifier_lists) = (Pool::new(), Pool::new(), Pool::new());
    let mut entries = Vec::new();
    for shape in &shapes.items {
        let Shape { size, checked, essential, loose, fixed, zero_sources, variant, rules, .. } = shape;
        let operand_bits = shape.operands.iter().map(Operand::mask).fold(0, |mask, bits| mask | bits);
        let modifier_bits = shape.modifiers.iter().fold(0, |mask, modifier| mask | modifier.bits.mask());
        let shows_modifiers = shape.modifiers.iter().any(may_show_by_default);
        let (watched, safe_scalars) = (canonical::watched_bits(shape), canonical::safe_scalars(shape));
        let listed: Vec<usize> = shape.modifiers.iter().map(|modifier| modifiers.add(&[*modifier])).collect();
        entries.push(format!(
            "Shape {{ size: {size}, checked: {checked}, essential: {essential}, loose: {loose}, fixed: {fixed}, \
             held: {}, modifier_bits: {modifier_bits}, \
             zero_sources: {zero_sources}, watched: {watched}, safe_scalars: {safe_scalars}, \
             shows_modifiers: {shows_modifiers}, variant: Variant::{variant:?}, rules: {rules:?}, operands: Span({}), modifiers: Span({}) }}",
            operand_bits | modifier_bits,
            operands.span(&shape.operands),
            modifier_lists.span(&listed),
        ));
    }
    write_array(source, "SHAPES", "Shape", &entries, String::clone);
    write_array(source, "OPERANDS", "Operand", &operands.items, debug);
    write_array(source, "MODIFIERS", "Modifier", &modifiers.items, debug);
    write_indices(source, "MODIFIER_LISTS", &modifier_lists.items);
}

/// Whether it may be printed though the instruction's bits are the default ones.
fn may_show_by_default(modifier: &Modifier) -> bool {
    modifier.presence.is_always() || modifier.bits.0[0] == Bit::SPARE.field()
}
