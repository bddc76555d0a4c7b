//! The names under which GPUs are sold. `docs/gpus.md` gives the sources.

/// Each processor's products, without "AMD", "Radeon" and "Instinct".
#[rustfmt::skip]
static PRODUCTS: &[(&str, &[&str])] = &[
    ("gfx701",  &["FirePro W8100", "FirePro W9100", "FirePro S9150", "FirePro S9170"]),
    ("gfx802",  &["R9 285", "R9 380"]),
    ("gfx803",  &["MI6", "MI8", "R9 Nano", "R9 Fury", "R9 Fury X", "RX 460", "RX 470", "RX 480"]),
    ("gfx900",  &["MI25", "RX Vega 56", "RX Vega 64", "Vega Frontier Edition", "PRO WX 8200", "PRO WX 9100"]),
    ("gfx906",  &["MI50", "MI60", "VII", "PRO VII"]),
    ("gfx908",  &["MI100"]),
    ("gfx90a",  &["MI200", "MI210", "MI250", "MI250X"]),
    ("gfx942",  &["MI300", "MI300A", "MI300X", "MI325X"]),
    ("gfx950",  &["MI350X", "MI355X"]),
    ("gfx1010", &["RX 5600", "RX 5600M", "RX 5600 XT", "RX 5700", "RX 5700M", "RX 5700 XT", "PRO W5700"]),
    ("gfx1011", &["PRO 5600M", "PRO V520"]),
    ("gfx1012", &["RX 5300", "RX 5500", "RX 5500M", "RX 5500 XT", "PRO W5500"]),
    ("gfx1030", &["RX 6800", "RX 6800 XT", "RX 6900 XT", "RX 6950 XT", "PRO V620", "PRO W6800"]),
    ("gfx1031", &["RX 6700", "RX 6700M", "RX 6700 XT", "RX 6750 XT", "RX 6800M"]),
    ("gfx1032", &["RX 6600", "RX 6600 XT", "RX 6650 XT", "PRO W6600"]),
    ("gfx1035", &["680M"]),
    ("gfx1036", &["Raphael"]),
    ("gfx1100", &["RX 7900 GRE", "RX 7900 XT", "RX 7900 XTX", "PRO W7800", "PRO W7900"]),
    ("gfx1101", &["RX 7700", "RX 7700 XT", "RX 7800 XT", "PRO V710", "PRO W7700"]),
    ("gfx1102", &["RX 7600", "RX 7600M", "RX 7600M XT", "RX 7600S", "RX 7600 XT", "RX 7700S", "PRO W7500", "PRO W7600"]),
    ("gfx1103", &["740M", "760M", "780M"]),
    ("gfx1150", &["880M", "890M", "Ryzen AI 9 365", "Ryzen AI 9 HX 370", "Ryzen AI 9 HX 375", "Strix Point"]),
    ("gfx1151", &["8040S", "8050S", "8060S", "Ryzen AI Max 385", "Ryzen AI Max 390", "Ryzen AI Max+ 395", "Strix Halo"]),
    ("gfx1152", &["860M", "Ryzen AI 7 350"]),
    ("gfx1200", &["RX 9060", "RX 9060 XT"]),
    ("gfx1201", &["RX 9070", "RX 9070 GRE", "RX 9070 XT", "AI PRO R9600D", "AI PRO R9700", "AI PRO R9700S"]),
];

/// Words that tell no product from another, wherever a driver or a shop puts them.
const BRANDS: [&str; 7] = ["(tm)", "amd", "radeon", "instinct", "graphics", "accelerator", "oam"];
/// Words that people leave out, though a few names need them.
const SERIES: [&str; 4] = ["rx", "aipro", "pro", "firepro"];

/// Every product, with its processor.
fn all() -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
    PRODUCTS.iter().flat_map(|(processor, products)| products.iter().map(|product| (*product, *processor)))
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
            assert!(hsaco_isa::Processor::named(processor).is_some());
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
