//! Finds a GPU by the name under which it is sold, as people and drivers spell that.

use crate::Processor;

/// Words that tell no product from another, wherever a driver or a shop puts them.
const BRANDS: [&str; 7] = ["(tm)", "amd", "radeon", "instinct", "graphics", "accelerator", "oam"];
/// Words that people leave out, though a few names need them.
const SERIES: [&str; 4] = ["rx", "aipro", "pro", "firepro"];

/// Every product, with its processor.
fn all() -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
    Processor::all().iter().flat_map(|processor| processor.products.iter().map(|product| (*product, processor.name)))
}

/// `AMD Radeon RX 7900 XTX` becomes `rx7900xtx`.
fn key(name: &str) -> String {
    let bare = BRANDS.iter().fold(name.to_ascii_lowercase(), |name, brand| name.replace(brand, ""));
    bare.chars().filter(char::is_ascii_alphanumeric).collect()
}

fn without_series(key: &str) -> &str {
    SERIES.iter().find_map(|series| key.strip_prefix(series)).unwrap_or(key)
}

/// The processor of the product with this name, in any case and spacing.
pub fn processor_of(name: &str) -> Option<&'static str> {
    let wanted = key(name);
    let exact = all().find(|(product, _)| key(product) == wanted);
    let mut loose = all().filter(|(product, _)| without_series(&key(product)) == wanted);
    let only = || loose.next().filter(|first| loose.all(|other| other.1 == first.1));
    exact.or_else(only).map(|(_, processor)| processor)
}

/// The product whose name is most like this one, if any is near.
pub fn nearest(name: &str) -> Option<&'static str> {
    let wanted = key(name);
    let distance = |product: &&str| strsim::damerau_levenshtein(without_series(&key(product)), without_series(&wanted));
    let nearest = all().map(|(product, _)| product).min_by_key(distance);
    nearest.filter(|product| distance(product) <= (wanted.len() / 2).min(3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_product_leads_to_its_own_processor() {
        for (product, processor) in all() {
            assert_eq!(processor_of(product), Some(processor), "{product}");
        }
    }

    #[test]
    fn a_series_may_be_left_out_unless_it_decides() {
        assert_eq!(processor_of("AMD Radeon(TM) 780M Graphics"), Some("gfx1103"));
        assert_eq!(processor_of("7900xtx"), Some("gfx1100"));
        assert_eq!(processor_of("r9700"), Some("gfx1201"));
        assert_eq!(processor_of("5600M"), None);
        assert_eq!(processor_of("Radeon"), None);
    }
}
