//! The dynamic table, the hash tables and symbol versions.

use hsaco_elf::versions::{Definition, Dependency};
use hsaco_elf::{Dynamic, Elf, GnuHashTable, HashTable};

use super::Scopes;
use crate::elf_names::{Names, dynamic_tag_name};
use crate::readobj::gnu::dynamic_rows;
use crate::readobj::view::{DynamicValue, HistogramRow, SymbolVersion};

const VERSION_FLAGS: Names = Names::new("", &[(1, "Base"), (2, "Weak"), (4, "Info")]);

pub fn table(out: &mut Scopes, elf: &Elf, entries: &[(Dynamic, DynamicValue)]) {
    if out.is_json() {
        out.records(["DynamicSection", ""], entries, |out, (entry, meaning)| {
            out.number("Tag", entry.tag);
            out.string("Type", dynamic_tag_name(entry.tag));
            out.number("Value", entry.value);
            match meaning {
                DynamicValue::Flags(names) => out.lines("Flags", names),
                DynamicValue::String { key: "Path", text, .. } => out.lines("Path", text.split(|&byte| byte == b':')),
                DynamicValue::String { key, text, .. } => out.string(key, text),
                _ => {}
            }
        });
    } else if !entries.is_empty() {
        out.begin_with(format_args!("DynamicSection [ ({} entries)", entries.len()), true);
        dynamic_rows(&mut out.text, elf, entries, false);
        out.end();
    }
}

pub fn hash(out: &mut Scopes, table: &HashTable) {
    out.number("Num Buckets", table.buckets.len() as u64);
    out.number("Num Chains", table.chains.len() as u64);
    out.words("Buckets", table.buckets.iter().map(|index| index.to_string()));
    out.words("Chains", table.chains.iter().map(|index| index.to_string()));
}

pub fn gnu_hash(out: &mut Scopes, table: &GnuHashTable, value_count: usize) {
    out.number("Num Buckets", table.buckets.len() as u64);
    out.number("First Hashed Symbol Index", table.first_symbol);
    out.number("Num Mask Words", table.bloom_filter.len() as u64);
    out.number("Shift Count", table.shift);
    out.hex_numbers("Bloom Filter", table.bloom_filter.iter());
    out.words("Buckets", table.buckets.iter().map(|index| index.to_string()));
    out.hex_numbers("Values", table.values.iter().take(value_count));
}

pub fn histogram(out: &mut Scopes, is_gnu: bool, bucket_count: usize, rows: &[HistogramRow]) {
    let (title, labels) =
        if is_gnu { ("GnuHashHistogram", ["Buckets", "Bucket"]) } else { ("HashHistogram", ["Chains", "Chain"]) };
    out.object(title, |out| {
        out.number("TotalBuckets", bucket_count as u64);
        out.records(labels, rows.iter().enumerate(), |out, (length, row)| {
            out.number("Length", length as u64);
            out.number("Count", row.count as u64);
            for (label, share) in [("Percentage", row.percentage), ("Coverage", row.coverage)] {
                // LLVM holds these in single precision, and its JSON has 17 significant digits.
                let share = f64::from(share as f32);
                let exponent = format!("{share:e}").split_once('e').and_then(|(_, exponent)| exponent.parse().ok());
                let decimals = (16 - exponent.unwrap_or(0_i32)).clamp(0, 30) as usize;
                let exact = format!("{share:.decimals$}");
                let exact = exact.trim_end_matches('0').trim_end_matches('.');
                if out.is_json() { out.literal(label, exact) } else { out.literal(label, format_args!("{share:5.1}")) }
            }
        });
    });
}

pub fn symbol_versions<'v>(out: &mut Scopes, rows: impl Iterator<Item = &'v SymbolVersion<'v>>) {
    out.records(["VersionSymbols", "Symbol"], rows, |out, row| {
        out.number("Version", row.index);
        out.string("Name", &row.symbol);
    });
}

pub fn definitions<'v>(out: &mut Scopes, rows: impl Iterator<Item = &'v Definition<'v>>) {
    out.records(["VersionDefinitions", "Definition"], rows, |out, row| {
        let mut names = row.names.iter().map(|(_, name)| *name);
        out.number("Version", row.revision);
        out.flags("Flags", row.flags, VERSION_FLAGS.bits(row.flags.into()));
        out.number("Index", row.index);
        out.number("Hash", row.hash);
        out.string("Name", names.next().unwrap_or_default());
        out.words("Predecessors", names);
    });
}

pub fn needs<'v>(out: &mut Scopes, rows: impl Iterator<Item = &'v Dependency<'v>>) {
    out.records(["VersionRequirements", "Dependency"], rows, |out, row| {
        out.number("Version", row.revision);
        out.number("Count", row.versions.len() as u64);
        out.string("FileName", row.file);
        out.records(["Entries", "Entry"], &row.versions, |out, version| {
            out.number("Hash", version.hash);
            out.flags("Flags", version.flags, VERSION_FLAGS.bits(version.flags.into()));
            out.number("Index", version.index);
            out.string("Name", version.name);
        });
    });
}
