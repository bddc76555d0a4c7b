//! Columns of text, and the numbers that go in them.

use std::io::{self, Write};

use hsaco::text::printable;

use crate::terminal::Terminal;

pub enum Column {
    Left(&'static str),
    Right(&'static str),
}

/// Prints a heading and rows, indented, with each column as wide as its widest cell.
pub fn print<const N: usize>(terminal: &mut Terminal, columns: [Column; N], rows: &[[String; N]]) -> io::Result<()> {
    let heading = columns.each_ref().map(|(Column::Left(title) | Column::Right(title))| (*title).into());
    let rows = rows.iter().map(|row| row.each_ref().map(|cell| printable(cell)));
    let lines: Vec<_> = [heading].into_iter().chain(rows).collect();
    let width_of = |column: usize| lines.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width_of);
    for (number, cells) in lines.iter().enumerate() {
        let mut line = String::new();
        for ((cell, column), width) in cells.iter().zip(&columns).zip(widths) {
            let padding = " ".repeat(width - cell.chars().count());
            line.extend(if let Column::Left(_) = column { ["  ", cell, &padding] } else { ["  ", &padding, cell] });
        }
        let style = if number == 0 { terminal.style(anstyle::Style::new().dimmed()) } else { anstyle::Style::new() };
        writeln!(terminal.out, "{style}{}{style:#}", line.trim_end())?;
    }
    Ok(())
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
