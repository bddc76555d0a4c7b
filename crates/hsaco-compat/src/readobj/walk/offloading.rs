//! The entries of a file's offload bundles, each with the URI by which ROCm's tools name it.

use std::ops::Range;
use std::path::Path;

use hsaco_container::{Damage, Format, Origin, Search};
use hsaco_io::{Fault, Region};

use crate::readobj::view::OffloadEntry;

/// The entries, and the warnings.
pub fn offloading(name: &str, file: Region) -> (Vec<OffloadEntry>, Vec<String>) {
    let (mut entries, mut warnings) = (Vec::new(), Vec::new());
    for found in Search::within(Origin::new(Path::new(name)), file) {
        let (bundle, rows) = match found.and_then(|bundle| Ok((bundle.table()?, bundle))) {
            Ok((rows, bundle)) => (bundle, rows),
            Err(damage) => {
                warnings.push(warning(&damage));
                continue;
            }
        };
        if let Some(split) = bundle.split() {
            if rows.is_empty() {
                warnings.push(split.absence().to_string());
            }
            for (row, (archive, Range { start, end })) in rows.into_iter().zip(split.places()) {
                let uri = format!("file://{archive}#offset={start}&size={}", end - start);
                entries.push(OffloadEntry { id: row.id, uri });
            }
            continue;
        }
        for row in rows {
            let (offset, size) = match bundle.format() {
                Format::Plain => (bundle.offset.wrapping_add(row.offset), row.size),
                // An entry of a compressed bundle has no place of its own in the file.
                Format::Compressed(_) => (bundle.offset, bundle.data.size()),
                _ => continue,
            };
            let uri = format!("file://{}#offset={offset}&size={size}", bundle.origin);
            entries.push(OffloadEntry { id: row.id, uri });
        }
    }
    (entries, warnings)
}

fn warning(Damage { offset, fault, .. }: &Damage) -> String {
    let place = offset.map(|offset| format!("At offset {offset:#x}, ")).unwrap_or_default();
    match fault {
        Fault::Cut { .. } => {
            format!("Stream Error: The stream is too short to perform the requested operation. {place}{fault}")
        }
        _ => format!("{place}{fault}"),
    }
}
