//! Writes a static archive in GNU's format, with no symbol index.

use hsaco_io::Loaded;

/// `(name, contents)` members, with names in the table of long ones.
pub fn write(members: &[(String, Loaded)]) -> Vec<u8> {
    let mut out = b"!<arch>\n".to_vec();
    let mut names: String = members.iter().map(|(name, _)| format!("{name}/\n")).collect();
    if !names.is_empty() {
        names.extend(std::iter::repeat_n('\n', names.len() % 2));
        push_member(&mut out, "//", names.as_bytes());
    }
    let mut name_offset = 0;
    for (name, contents) in members {
        push_member(&mut out, &format!("/{name_offset:<15}{0:<12}{0:<6}{0:<6}644", 0), contents);
        name_offset += name.len() + 2;
    }
    out
}

/// `header` has the fields before the size.
fn push_member(out: &mut Vec<u8>, header: &str, contents: &[u8]) {
    out.extend(format!("{header:48}{:<10}`\n", contents.len()).bytes());
    out.extend_from_slice(contents);
    out.resize(out.len().next_multiple_of(2), b'\n');
}
