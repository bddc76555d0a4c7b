//! Reading and writing the files of the table.

use std::fs;
use std::path::{Path, PathBuf};

use hsaco_table::{Alias, Row};

use crate::Result;

pub const ALIASES: &str = "aliases";
const EFFECTS: &str = "effects";

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/hsaco-isa/table")
}

fn table_file(name: &str) -> PathBuf {
    folder().join(name).with_extension("txt")
}

pub fn read_rows(name: &str) -> Result<Vec<Row>> {
    Ok(Row::read_all(&fs::read_to_string(table_file(name))?).map_err(|error| format!("{name}.txt:{error}"))?)
}

pub fn read_all_rows() -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for entry in fs::read_dir(folder())? {
        let path = entry?.path();
        match path.file_stem().and_then(|name| name.to_str()) {
            Some(ALIASES | EFFECTS) | None => {}
            Some(name) => rows.extend(read_rows(name)?),
        }
    }
    rows.sort_by_cached_key(Row::columns);
    Ok(rows)
}

pub fn read_aliases() -> Result<Vec<Alias>> {
    Ok(Alias::read_all(&fs::read_to_string(table_file(ALIASES))?).map_err(|error| format!("{ALIASES}.txt:{error}"))?)
}

/// Writes rows in aligned columns under the comment that heads the file.
pub fn write_table<const N: usize>(name: &str, rows: Vec<[String; N]>) -> Result {
    let old = fs::read_to_string(table_file(name))?;
    let mut text: String = old.lines().take_while(|line| line.starts_with('#')).flat_map(|line| [line, "\n"]).collect();
    // A few long cells run over rather than push every row to the right.
    let widths: [usize; N] = std::array::from_fn(|column| {
        let mut lengths: Vec<usize> = rows.iter().map(|row| row[column].len()).collect();
        lengths.sort_unstable();
        lengths.get(lengths.len() * 9 / 10).copied().unwrap_or(0)
    });
    for row in &rows {
        let (mut line, mut column_end) = (String::new(), 0);
        for (cell, width) in row.iter().zip(widths) {
            column_end += width + 1;
            line = format!("{:column_end$}", format!("{line}{cell} "));
        }
        text.extend([line.trim_end(), "\n"]);
    }
    Ok(fs::write(table_file(name), text)?)
}
