//! Folds observations into rows. A row stands for an observation only if it expands to the same form.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use hsaco_table::{Dialect, Mode, OperandSpec, Row, Set, Variant, expand, formats};

use super::observe::Observation;

/// The conditions that a row can put on the mode, the weakest first.
fn conditions() -> Vec<Mode> {
    let (w32, w64, t16, f16) = (Mode::WAVE32, Mode::WAVE64, Mode::TRUE16, Mode::FAKE16);
    let features = [Mode::empty(), t16, f16, w32, w64, w32 | t16, w32 | f16, w64 | t16, w64 | f16];
    let dialects = [Mode::empty()].into_iter().chain(Dialect::ALL.map(Dialect::mode));
    let mut conditions: Vec<Mode> = dialects.flat_map(|dialect| features.map(|feature| feature | dialect)).collect();
    conditions.sort_by_key(|condition| condition.bits().count_ones());
    conditions
}

/// The forms of each family in each set.
type Available = BTreeMap<(Set, &'static str), Vec<&'static str>>;

pub fn into_rows(mut observations: Vec<Observation>) -> Vec<Row> {
    let mut available = Available::new();
    for &set in Set::ALL {
        for format in formats(set) {
            available.entry((set, format.family)).or_default().push(format.form);
        }
    }
    // The long encoding of the newest processor shows the most, so it goes first.
    observations.sort_by_key(|seen| {
        let telling = (
            // Rows keep their words when a later dialect agrees with them.
            Reverse(seen.mode.dialect()),
            seen.format.variant == Variant::E64,
            seen.set,
            seen.mode.contains(Mode::TRUE16),
            Reverse(seen.format.variant),
        );
        (seen.format.family, seen.row.name.clone(), Reverse(telling))
    });
    let instructions =
        observations.chunk_by(|left, right| (&left.row.name, &left.row.family) == (&right.row.name, &right.row.family));
    instructions.flat_map(alike).flat_map(|(row, members)| place(&row, &members, &available)).collect()
}

fn stands_for(row: &Row, seen: &Observation) -> bool {
    let row = Row { opcodes: seen.row.opcodes.clone(), ..row.clone() };
    expand(&row, &seen.format, seen.set, seen.mode).is_ok_and(|expanded| expanded.as_ref() == Some(&seen.expanded))
}

/// Groups the observations of one instruction under the rows that stand for them.
fn alike(observations: &[Observation]) -> Vec<(Row, Vec<&Observation>)> {
    let mut groups: Vec<(Row, Vec<&Observation>)> = Vec::new();
    for seen in observations {
        // Of several that would do, the one that has the same processor makes for fewer rows.
        let is_stranger =
            |members: &[&Observation]| !members.iter().any(|member| (member.set, member.mode) == (seen.set, seen.mode));
        if let Some(group) =
            groups.iter_mut().filter(|group| stands_for(&group.0, seen)).min_by_key(|group| is_stranger(&group.1))
        {
            group.1.push(seen);
            continue;
        }
        let widened = groups.iter_mut().find_map(|group| {
            let serves = |row: &Row| group.1.iter().chain([&seen]).all(|member| stands_for(row, member));
            blends(&group.0, &seen.row).into_iter().find(serves).map(|row| (group, row))
        });
        match widened {
            Some((group, row)) => {
                group.0 = row;
                group.1.push(seen);
            }
            None => groups.push((seen.row.clone(), vec![seen])),
        }
    }
    groups
}

fn joined(first: &[String], second: &[String]) -> Vec<String> {
    first.iter().chain(second.iter().filter(|word| !first.contains(word))).cloned().collect()
}

/// Rows that may serve both: each format passes over what it cannot express.
fn blends(first: &Row, second: &Row) -> Vec<Row> {
    let with_tags_of = |base: &Row, other: &Row| -> Vec<OperandSpec> {
        let tags = |spec: &OperandSpec| {
            other.operands.iter().find(|twin| twin.field == spec.field).map_or(Vec::new(), |twin| twin.tags.clone())
        };
        base.operands.iter().map(|spec| OperandSpec { tags: joined(&spec.tags, &tags(spec)), ..spec.clone() }).collect()
    };
    let lists =
        [first.operands.clone(), second.operands.clone(), with_tags_of(first, second), with_tags_of(second, first)];
    lists
        .into_iter()
        .map(|operands| Row { operands, traits: joined(&first.traits, &second.traits), ..first.clone() })
        .collect()
}

/// The forms and the opcode that a row has in one set, in the modes that meet a condition.
struct Piece {
    set: Set,
    condition: Mode,
    forms: BTreeSet<&'static str>,
    opcode: u16,
}

fn modes_meeting(set: Set, condition: Mode) -> Vec<Mode> {
    set.modes().into_iter().filter(|mode| mode.contains(condition)).collect()
}

fn pieces(members: &[&Observation]) -> Vec<Piece> {
    let mut cells: BTreeMap<_, Vec<Mode>> = BTreeMap::new();
    for seen in members {
        cells.entry((Reverse(seen.set), seen.row.opcodes[0].1, seen.format.form)).or_default().push(seen.mode);
    }
    let (mut pieces, conditions) = (Vec::<Piece>::new(), conditions());
    for ((Reverse(set), opcode, form), mut modes) in cells {
        for &condition in &conditions {
            let meeting = modes_meeting(set, condition);
            if meeting.is_empty() || !meeting.iter().all(|mode| modes.contains(mode)) {
                continue;
            }
            modes.retain(|mode| !meeting.contains(mode));
            match pieces.iter_mut().find(|piece| (piece.set, piece.condition, piece.opcode) == (set, condition, opcode))
            {
                Some(piece) => drop(piece.forms.insert(form)),
                None => pieces.push(Piece { set, condition, forms: [form].into(), opcode }),
            }
        }
    }
    pieces
}

/// Writes `row` out as often as it takes to cover exactly the members' sets, modes and forms.
fn place(row: &Row, members: &[&Observation], available: &Available) -> Vec<Row> {
    let offered = |set: Set| &available[&(set, members[0].format.family)];
    let forms_of =
        |pieces: &[&Piece]| pieces.iter().flat_map(|piece| piece.forms.iter().copied()).collect::<BTreeSet<_>>();
    let condition_of = |pieces: &[&Piece]| pieces.iter().map(|piece| piece.condition).collect::<Mode>();
    let make_one_row = |pieces: &[&Piece]| {
        let (forms, condition) = (forms_of(pieces), condition_of(pieces));
        pieces.iter().all(|piece| {
            let same_forms = offered(piece.set).iter().all(|form| forms.contains(form) == piece.forms.contains(form));
            let alone = pieces.iter().filter(|other| other.set == piece.set).count() == 1;
            same_forms && alone && modes_meeting(piece.set, condition) == modes_meeting(piece.set, piece.condition)
        })
    };
    let pieces = pieces(members);
    let mut groups: Vec<Vec<&Piece>> = Vec::new();
    for piece in &pieces {
        match groups.iter_mut().find(|group| make_one_row(&[&group[..], &[piece]].concat())) {
            Some(group) => group.push(piece),
            None => groups.push(vec![piece]),
        }
    }
    let write = |group: &Vec<&Piece>| {
        let forms = forms_of(group);
        let lacking: BTreeSet<_> =
            group.iter().flat_map(|piece| offered(piece.set)).filter(|form| !forms.contains(*form)).collect();
        let modes: Vec<String> = condition_of(group).iter_names().map(|entry| entry.0.to_lowercase()).collect();
        Row {
            forms: match lacking.len() < forms.len() {
                true => lacking.iter().map(|form| format!("-{form}")).collect(),
                false => forms.iter().map(|form| form.to_string()).collect(),
            },
            traits: joined(&row.traits, &modes),
            opcodes: group.iter().rev().map(|piece| (piece.set, piece.opcode)).collect(),
            ..row.clone()
        }
    };
    groups.iter().map(write).collect()
}
