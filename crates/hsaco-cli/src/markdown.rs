//! Text from a file, made safe for GitHub's and GitLab's Markdown.

use hsaco_io::text::printable;

/// `text` as a code span, in which no markup, link or mention takes effect.
pub fn code(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    let (fence, gap) = ("`".repeat(longest_run + 1), if longest_run > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{gap}{}{gap}{fence}", printable(text))
}

/// The same for a cell of a table, which a `|` would end even inside a code span.
pub fn code_in_table(text: &str) -> String {
    // Renderers disagree on whether a backslash before the escape cancels it.
    code(&text.replace("\\|", "\\ |")).replace('|', "\\|")
}
