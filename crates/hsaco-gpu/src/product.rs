//! Finds a GPU by the name under which it is sold, as people, `rocminfo` and `lspci` spell that.

use std::collections::BTreeSet;

use crate::Processor;

/// Words that tell no product from another, wherever a driver or a shop puts them.
const BRANDS: [&str; 9] = ["(tm)", "amd", "radeon", "instinct", "graphics", "accelerator", "oam", "series", "embedded"];
/// Words after a name that leave its processor as it is: virtual functions, editions and coolers.
const VARIANTS: [&str; 9] = ["vf", "hf", "mxgpu", "oem", "lp", "le", "dualslot", "50thanniversary", "2048sp"];
/// Words that people leave out, though a few names need them.
const SERIES: [&str; 4] = ["rx", "aipro", "pro", "firepro"];
/// What `lspci` prints before a device's name.
const PCI_VENDOR_END: &str = "[amd/ati]";

/// Every product, with its processor. A name that was used for several has a row for each.
fn all() -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
    Processor::all().iter().flat_map(|processor| processor.products.iter().map(|product| (*product, processor.name)))
}

fn chips() -> impl Iterator<Item = (&'static str, &'static str)> {
    Processor::all().iter().flat_map(|processor| processor.chips.iter().map(|chip| (*chip, processor.name)))
}

fn letters(name: &str) -> String {
    name.to_ascii_lowercase().chars().filter(char::is_ascii_alphanumeric).collect()
}

/// `AMD Radeon RX 7900 XTX` becomes `rx7900xtx`.
fn key(name: &str) -> String {
    letters(&BRANDS.iter().fold(name.to_ascii_lowercase(), |name, brand| name.replace(brand, "")))
}

fn without_series(key: &str) -> &str {
    SERIES.iter().find_map(|series| key.strip_prefix(series)).unwrap_or(key)
}

/// The processors that a name, in any case and spacing, can stand for.
pub fn processors_of(name: &str) -> BTreeSet<&'static str> {
    let name = name.to_ascii_lowercase();
    if name.contains('[') {
        return as_lspci_prints_it(&name);
    }
    // Only as it is: Vega 10 is a chip, and Radeon Vega 10 Graphics a product with another.
    match chips().find(|(chip, _)| letters(chip) == letters(&name)) {
        Some((_, processor)) => [processor].into(),
        None if is_from_a_driver(&name) => of_alternatives(&name),
        None => of_product(&name, with_key_or_end),
    }
}

/// A driver makes no slips and leaves out no RX: its Radeon 7800M Series is ten years older than the RX 7800M.
fn is_from_a_driver(name: &str) -> bool {
    name.contains(['/', '[']) || name.to_ascii_lowercase().contains("series")
}

/// `CHIP [PRODUCTS]`, with anything before the vendor's end and after the bracket.
fn as_lspci_prints_it(line: &str) -> BTreeSet<&'static str> {
    let device = line.split_once(PCI_VENDOR_END).map_or(line, |(_, device)| device).trim();
    let (chip, products) = device.split_once('[').unwrap_or((device, ""));
    let known = chips().filter(|(known, _)| starts_with_words(chip, &known.to_ascii_lowercase()));
    match known.max_by_key(|(known, _)| known.len()) {
        Some((_, processor)) => [processor].into(),
        None => of_alternatives(products.split(']').next().unwrap_or_default()),
    }
}

fn starts_with_words(text: &str, words: &str) -> bool {
    text.strip_prefix(words).is_some_and(|rest| !rest.starts_with(|next: char| next.is_ascii_alphanumeric()))
}

/// A driver that cannot tell some products apart names them all, as in `MI250X / MI250`.
fn of_alternatives(names: &str) -> BTreeSet<&'static str> {
    names.split('/').flat_map(|name| of_product(name, with_key)).collect()
}

fn of_product(name: &str, look_up: fn(&str) -> BTreeSet<&'static str>) -> BTreeSet<&'static str> {
    let (whole, short) = (key(name), key(&without_memory(name)));
    let plain = VARIANTS.iter().find_map(|variant| short.strip_suffix(variant)).unwrap_or(&short);
    [&whole, &short, plain].into_iter().map(look_up).find(|found| !found.is_empty()).unwrap_or_default()
}

/// Without a word such as `48GB` or `(32GB)`.
fn without_memory(name: &str) -> String {
    name.split(' ').filter(|word| !letters(word).ends_with("gb")).collect()
}

fn with_key(wanted: &str) -> BTreeSet<&'static str> {
    all().filter(|(product, _)| key(product) == wanted).map(|(_, processor)| processor).collect()
}

fn with_key_or_end(wanted: &str) -> BTreeSet<&'static str> {
    let exact = with_key(wanted);
    let loose = all().filter(|(product, _)| without_series(&key(product)) == wanted).map(|(_, it)| it);
    if exact.is_empty() { loose.collect() } else { exact }
}

/// The product that this name is most likely a slip for. There is none if that would be a guess at the processor:
/// another number is another product, unless it is one key away within a line that has a single processor there.
pub fn nearest(name: &str) -> Option<&'static str> {
    if is_from_a_driver(name) {
        return None;
    }
    let wanted = key(name);
    let (wanted, most) = (without_series(&wanted), (wanted.len() / 2).min(3));
    let mut near = Vec::new();
    for (product, processor) in all() {
        let key = key(product);
        let distance = strsim::damerau_levenshtein(without_series(&key), wanted);
        let has_other_number = digits(&key).ne(digits(wanted));
        let is_same_line = line_of(without_series(&key)).eq(line_of(wanted));
        if is_same_line && distance <= if has_other_number { most.min(1) } else { most } {
            near.push(((has_other_number, distance), product, processor));
        }
    }
    let &(best, product, processor) = near.iter().min_by_key(|(rank, ..)| rank)?;
    near.iter().all(|&(rank, _, other)| rank > best || other == processor).then_some(product)
}

/// The letters before the number, and its first two digits.
fn line_of(key: &str) -> impl Iterator<Item = char> {
    let letters = key.chars().take_while(char::is_ascii_alphabetic).filter(|_| digits(key).next().is_some());
    letters.chain(digits(key).take(2))
}

fn digits(key: &str) -> impl Iterator<Item = char> {
    key.chars().filter(char::is_ascii_digit)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(name: &str) -> String {
        Vec::from_iter(processors_of(name)).join(" ")
    }

    #[test]
    fn every_product_and_chip_leads_to_its_own_processor() {
        for (product, processor) in all() {
            assert!(processors_of(&format!("AMD Radeon {product}")).contains(processor), "{product}");
        }
        for (chip, processor) in chips() {
            assert_eq!(found(chip), processor, "{chip}");
        }
    }

    #[test]
    fn names_are_read_as_people_and_tools_print_them() {
        for (name, processors) in [
            ("AMD Radeon(TM) 780M Graphics", "gfx1103"),
            ("7900xtx", "gfx1100"),
            ("r9700", "gfx1201"),
            ("5600M", "gfx1010 gfx1011"),
            ("Radeon", ""),
            ("AMD Radeon 7800M Series", ""),
            ("Whistler [Radeon HD 6630M/6650M/6750M]", ""),
            ("AMD Radeon RX Series", ""),
            ("AMD Instinct MI60 / MI50", "gfx906"),
            ("MI50 (32GB)", "gfx906"),
            ("AMD Instinct MI300X VF", "gfx942"),
            ("AMD Radeon Pro W7800 48GB", "gfx1100"),
            ("RX 6750 GRE 10GB", "gfx1032"),
            ("RX 6750 GRE", "gfx1031 gfx1032"),
            ("Vega 10", "gfx900"),
            ("AMD Radeon Vega 10 Graphics", "gfx902"),
            ("navi31", "gfx1100"),
            ("Navi 22-XL [anything]", "gfx1031"),
            ("Strix Halo [Radeon Graphics / Radeon 8050S Graphics]", "gfx1151"),
            ("Aqua Vanjaram [Instinct MI355X]", "gfx950"),
            (
                "c4:00.0 VGA compatible controller [0300]: Advanced Micro Devices, Inc. [AMD/ATI] Phoenix1 (rev c4)",
                "gfx1103",
            ),
            ("Navi 99 [Radeon Graphics]", ""),
        ] {
            assert_eq!(found(name), processors, "{name}");
        }
    }

    #[test]
    fn a_suggestion_is_no_guess_at_the_processor() {
        assert_eq!(nearest("RX 7800 XY"), Some("RX 7800 XT"));
        for name in ["RX 6800X", "MI400X", "R9 200 Series", "HD 7600M", "RX 9080 XT", "RX 6999 XT"] {
            assert_eq!(nearest(name), None, "{name}");
        }
    }
}
