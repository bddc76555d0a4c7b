//! The distances that a source asserts between two sections, as the assembler hands them to the linker.

/// It holds the fields of each check as strings that end in a zero.
pub const SECTION: &str = ".hsaco.distances";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Exactly,
    AtLeast,
    AtMost,
}

impl Relation {
    pub const ALL: [Self; 3] = [Self::Exactly, Self::AtLeast, Self::AtMost];

    pub fn sign(self) -> &'static str {
        ["==", ">=", "<="][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound {
    pub relation: Relation,
    pub bytes: i64,
}

impl Bound {
    /// What to say of a distance that breaks it.
    pub fn complaint(self, subject: &str, distance: i64, reason: &str) -> Option<String> {
        let (holds, words) = match self.relation {
            Relation::Exactly => (distance == self.bytes, ""),
            Relation::AtLeast => (distance >= self.bytes, "at least "),
            Relation::AtMost => (distance <= self.bytes, "at most "),
        };
        (!holds).then(|| format!("{subject} is {distance}, but must be {words}{}: {reason}", self.bytes))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct DistanceCheck<'a> {
    /// From where and to where: the name of a section of the same object, and an offset in it.
    pub ends: [(&'a [u8], u64); 2],
    pub bound: Bound,
    /// The assertion's file and line, and the distance as it is written there.
    pub subject: &'a str,
    pub reason: &'a str,
}

impl<'a> DistanceCheck<'a> {
    pub fn write(&self, out: &mut Vec<u8>) {
        for (section, offset) in self.ends {
            out.extend(section);
            out.extend(format!("\0{offset}\0").bytes());
        }
        let Bound { relation, bytes } = self.bound;
        out.extend(format!("{}\0{bytes}\0{}\0{}\0", relation.sign(), self.subject, self.reason).bytes());
    }

    /// `None` if the section is damaged.
    pub fn read_all(section: &'a [u8]) -> Option<Vec<Self>> {
        let fields: Vec<_> = section.strip_suffix(&[0])?.split(|&byte| byte == 0).collect();
        let (records, []) = fields.as_chunks() else { return None };
        records.iter().map(Self::read).collect()
    }

    fn read(&[from, from_offset, to, to_offset, sign, bytes, subject, reason]: &[&'a [u8]; 8]) -> Option<Self> {
        let relation = Relation::ALL.into_iter().find(|relation| relation.sign().as_bytes() == sign)?;
        Some(Self {
            ends: [(from, text(from_offset)?.parse().ok()?), (to, text(to_offset)?.parse().ok()?)],
            bound: Bound { relation, bytes: text(bytes)?.parse().ok()? },
            subject: text(subject)?,
            reason: text(reason)?,
        })
    }
}

fn text(field: &[u8]) -> Option<&str> {
    str::from_utf8(field).ok()
}
