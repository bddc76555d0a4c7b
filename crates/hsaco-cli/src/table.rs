//! Columns of text, and the numbers that go in them.

use std::borrow::Cow;
use std::io::{self, Write};

use hsaco_elf::without_parameters;
use hsaco_io::text::printable;

use crate::terminal::Terminal;

#[derive(Clone, Copy)]
pub enum Column {
    Left(&'static str),
    Right(&'static str),
}

/// Prints a heading and rows, indented, with each column as wide as its widest cell.
pub fn print<const N: usize>(terminal: &mut Terminal, columns: [Column; N], rows: &[[String; N]]) -> io::Result<()> {
    for (number, line) in lines(&columns, rows).enumerate() {
        let style = if number == 0 { terminal.style(anstyle::Style::new().dimmed()) } else { anstyle::Style::new() };
        writeln!(terminal.out, "{style}{}{style:#}", line.trim_end())?;
    }
    Ok(())
}

/// The lines of [`print`], all of one width.
pub fn lines(columns: &[Column], rows: &[impl AsRef<[String]>]) -> impl Iterator<Item = String> {
    let heading: Vec<String> =
        columns.iter().map(|(Column::Left(title) | Column::Right(title))| (*title).into()).collect();
    let mut widths: Vec<usize> = heading.iter().map(String::len).collect();
    for (column, cell) in rows.iter().flat_map(|row| row.as_ref().iter().enumerate()) {
        widths[column] = widths[column].max(printable(cell).chars().count());
    }
    let heading = line(&heading, columns, &widths);
    [heading].into_iter().chain(rows.iter().map(move |row| line(row.as_ref(), columns, &widths)))
}

fn line(cells: &[String], columns: &[Column], widths: &[usize]) -> String {
    let mut line = String::new();
    for ((cell, column), width) in cells.iter().zip(columns).zip(widths) {
        let cell = printable(cell);
        let padding = " ".repeat(width - cell.chars().count());
        match column {
            Column::Left(_) => line.extend(["  ", &cell, &padding]),
            Column::Right(_) => line.extend(["  ", &padding, &cell]),
        }
    }
    line
}

/// A demangled name in at most `width` characters: without its return type and parameters, then without its middle.
pub fn shortened(name: &str, width: usize) -> Cow<'_, str> {
    if name.chars().count() <= width {
        return name.into();
    }
    let name = without_parameters(name);
    let name = name.strip_prefix("void ").unwrap_or(name);
    let (length, kept) = (name.chars().count(), width.saturating_sub(1));
    if length <= width {
        return name.into();
    }
    // Instances of a template tend to differ at the end.
    name.chars().take(kept - kept / 3).chain(['…']).chain(name.chars().skip(length - kept / 3)).collect()
}

/// `1.25 MiB`.
pub fn bytes(count: u64) -> String {
    match (count.max(1).ilog2() / 10).min(4) {
        0 => format!("{count} B"),
        power => format!(
            "{:.2} {}iB",
            count as f64 / (1u64 << (10 * power)) as f64,
            ["K", "M", "G", "T"][power as usize - 1]
        ),
    }
}

/// `1 bundle`, `2 bundles`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
