//! The dynamic table and the hash tables.

use hsaco_elf::{Dynamic, DynamicTable, GnuHashTable, HashTable, Strings};
use object::elf::*;

use super::Walk;
use super::symbols::ReadSymbols;
use crate::elf_names::{DYNAMIC_FLAGS, DYNAMIC_FLAGS_1, Names};
use crate::readobj::view::{DynamicValue, HistogramRow, NamedSymbol, UNREADABLE, View};

pub const DT_RELRSZ: u32 = 35;
pub const DT_RELR: u32 = 36;
const DT_RELRENT: u32 = 37;
const DT_USED: u32 = 0x7fff_fffe;

/// The tags whose value is a string, with the labels that the text styles and JSON give it.
static STRING_TAGS: &[(u32, &str, &str)] = &[
    (DT_NEEDED, "Shared library", "Library"),
    (DT_SONAME, "Library soname", "Name"),
    (DT_RPATH, "Library rpath", "Path"),
    (DT_RUNPATH, "Library runpath", "Path"),
    (DT_AUXILIARY, "Auxiliary library", "Library"),
    (DT_USED, "Not needed object", "Object"),
    (DT_FILTER, "Filter library", "Library"),
];

impl<'a> Walk<'a> {
    pub(super) fn dynamic_table(&self) -> &DynamicTable<'a> {
        self.dynamic_table.get_or_init(|| {
            self.elf.dynamic_table().map_err(|error| self.warn(error)).unwrap_or_else(|()| DynamicTable::none(self.elf))
        })
    }

    pub(super) fn dynamic_strings(&self) -> Strings<'a> {
        if let Some(Some(strings)) = self.ok("unable to parse DT_STRTAB", self.dynamic_table().strings()) {
            return strings;
        }
        let Some(symbols) = self.sections_of(SHT_DYNSYM).next() else { return Strings::default() };
        self.elf.linked_strings(&symbols).unwrap_or_default()
    }

    pub(super) fn string_in(&self, strings: Strings<'a>, offset: u64) -> &'a [u8] {
        strings.get(offset).unwrap_or_else(|| {
            self.warn(format_args!(
                "unable to read the dynamic string at {offset:#x}: it goes past the end of the table"
            ));
            UNREADABLE
        })
    }

    pub(super) fn dynamic_entries(&self) -> View<'a> {
        let (table, strings) = (self.dynamic_table(), self.dynamic_strings());
        let entries = table.entries.iter().map(|&entry| (entry, self.dynamic_value(entry, strings))).collect();
        View::DynamicTable { offset: table.offset, entries }
    }

    fn dynamic_value(&self, Dynamic { tag, value }: Dynamic, strings: Strings<'a>) -> DynamicValue<'a> {
        if let Some(&(_, label, key)) = STRING_TAGS.iter().find(|row| u64::from(row.0) == tag) {
            return DynamicValue::String { label, key, text: self.string_in(strings, value) };
        }
        match u32::try_from(tag).unwrap_or(DT_NULL) {
            DT_PLTRELSZ | DT_RELASZ | DT_RELAENT | DT_STRSZ | DT_SYMENT | DT_RELSZ | DT_RELENT | DT_RELRSZ
            | DT_RELRENT | DT_INIT_ARRAYSZ | DT_FINI_ARRAYSZ | DT_PREINIT_ARRAYSZ => DynamicValue::Size,
            DT_RELACOUNT | DT_RELCOUNT | DT_VERDEFNUM | DT_VERNEEDNUM => DynamicValue::Count,
            DT_PLTREL if value == u64::from(DT_RELA) => DynamicValue::Word("RELA"),
            DT_PLTREL if value == u64::from(DT_REL) => DynamicValue::Word("REL"),
            DT_FLAGS => flags(DYNAMIC_FLAGS, value),
            DT_FLAGS_1 => flags(DYNAMIC_FLAGS_1, value),
            _ => DynamicValue::Address,
        }
    }

    pub(super) fn needed_libraries(&self) -> View<'a> {
        let strings = self.dynamic_strings();
        let needed = self.dynamic_table().entries.iter().filter(|entry| entry.tag == u64::from(DT_NEEDED));
        let mut names: Vec<_> = needed.map(|entry| self.string_in(strings, entry.value)).collect();
        names.sort_unstable();
        View::NeededLibraries(names)
    }

    pub(super) fn hash_table(&self) -> Option<HashTable<'a>> {
        self.ok("unable to parse DT_HASH", self.dynamic_table().hash_table())?
    }

    /// The table, and the number of its hash values.
    pub(super) fn gnu_hash_table(&self) -> Option<(GnuHashTable<'a>, usize)> {
        let table = self.ok("unable to parse DT_GNU_HASH", self.dynamic_table().gnu_hash_table())??;
        let count = self.table_of(SHT_DYNSYM).count.saturating_sub(table.first_symbol as usize);
        Some((table, count))
    }

    /// For each hash table, whether it is GNU's, and the symbols in each of its buckets.
    fn buckets(&self) -> impl Iterator<Item = (bool, Vec<Vec<u32>>)> {
        let count = self.table_of(SHT_DYNSYM).count;
        let plain = self.hash_table().map(|table| (false, table.symbols_by_bucket()));
        let gnu = self.gnu_hash_table().map(|(table, _)| (true, table.symbols_by_bucket(count)));
        plain
            .into_iter()
            .chain(gnu)
            .filter_map(|(is_gnu, buckets)| Some((is_gnu, self.ok("unable to walk a hash table", buckets)?)))
    }

    pub(super) fn hash_symbols(&self) -> Vec<View<'a>> {
        let table = self.table_of(SHT_DYNSYM);
        let mut views = Vec::new();
        for (is_gnu, buckets) in self.buckets() {
            let buckets = buckets.iter().map(|bucket| self.symbols_in_bucket(&table, bucket)).collect();
            views.push(View::HashSymbols { is_gnu, buckets });
        }
        views
    }

    fn symbols_in_bucket(&self, table: &ReadSymbols<'a>, bucket: &[u32]) -> Vec<NamedSymbol<'a>> {
        let symbols =
            bucket.iter().filter_map(|&index| self.ok("unable to print hashed symbol", table.symbols.get(index)));
        symbols.map(|symbol| self.named_symbol(table, symbol)).collect()
    }

    pub(super) fn histograms(&self) -> Vec<View<'a>> {
        self.buckets().filter_map(|(is_gnu, buckets)| histogram(is_gnu, &buckets)).collect()
    }
}

fn flags<'a>(names: Names, value: u64) -> DynamicValue<'a> {
    DynamicValue::Flags(names.short_bits(value).map(|(_, name)| name).collect())
}

/// How many buckets there are of each length. `None` if all are empty.
fn histogram<'a>(is_gnu: bool, buckets: &[Vec<u32>]) -> Option<View<'a>> {
    let longest = buckets.iter().map(Vec::len).max().filter(|&longest| longest > 0)?;
    let mut counts = vec![0; 1 + longest];
    for bucket in buckets {
        counts[bucket.len()] += 1;
    }
    let total: usize = buckets.iter().map(Vec::len).sum();
    let (mut rows, mut covered) = (Vec::new(), 0);
    for (length, count) in counts.into_iter().enumerate() {
        covered += length * count;
        let percentage = count as f64 * 100.0 / buckets.len() as f64;
        rows.push(HistogramRow { count, percentage, coverage: covered as f64 * 100.0 / total as f64 });
    }
    Some(View::Histogram { is_gnu, bucket_count: buckets.len(), rows })
}
