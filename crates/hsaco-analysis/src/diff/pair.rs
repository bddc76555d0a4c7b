//! Which old kernel each new one is.
//!
//! A name is not enough: every translation unit that uses a template has a copy of it, and so may several files.

use std::ffi::OsStr;
use std::hash::Hash;
use std::path::Path;

use foldhash::HashMap;
use hsaco_container::Origin;

use super::side::Member;

/// The old and the new kernel. One that was added or removed lacks one of them.
pub type Pair<'a> = (Option<Member<'a>>, Option<Member<'a>>);

/// Every new kernel in order, then the removed ones.
pub fn pair<'a>(old: Vec<Member<'a>>, new: Vec<Member<'a>>, by_target: bool) -> Vec<Pair<'a>> {
    // Names are long, so each is hashed once, and a number stands for it and the target.
    let mut numbers = HashMap::default();
    let [old, new] = [old, new].map(|members| {
        let mut numbered = Vec::with_capacity(members.len());
        for member in members {
            let target = if by_target { member.object.target.as_ref() } else { None };
            let next = numbers.len();
            numbered.push((*numbers.entry((target, &member.kernel().name)).or_insert(next), member));
        }
        numbered
    });
    let mut matching = Matching { is_taken: vec![false; old.len()], partners: vec![None; new.len()], old, new };
    matching.pair_by(|member| (file_name(member), figures(member), member.digest()));
    matching.pair_by(|member| (file_name(member), figures(member)));
    matching.pair_by(file_name);
    matching.pair_by(|member| (figures(member), member.digest()));
    matching.pair_by(figures);
    matching.pair_by(|_| ());
    matching.finish()
}

fn file_name(member: Member<'_>) -> Option<&OsStr> {
    let origin = &member.object.origin;
    origin.members.last().map_or(&*origin.path, Path::new).file_name()
}

fn figures(member: Member) -> impl Eq + Hash + use<> {
    member.kernel().figures()
}

struct Matching<'a> {
    old: Vec<(usize, Member<'a>)>,
    new: Vec<(usize, Member<'a>)>,
    is_taken: Vec<bool>,
    /// For each new kernel, the index of the old one.
    partners: Vec<Option<usize>>,
}

impl<'a> Matching<'a> {
    /// Pairs, in order, those that are still single and agree in name and `key`.
    fn pair_by<K: Eq + Hash>(&mut self, key: impl Fn(Member<'a>) -> K) {
        let mut waiting = HashMap::<_, Vec<usize>>::default();
        for (index, &(name, member)) in self.old.iter().enumerate().rev().filter(|&(index, _)| !self.is_taken[index]) {
            waiting.entry((name, key(member))).or_default().push(index);
        }
        for (&(name, member), partner) in
            self.new.iter().zip(&mut self.partners).filter(|(_, partner)| partner.is_none())
        {
            *partner = waiting.get_mut(&(name, key(member))).and_then(Vec::pop);
            if let Some(index) = *partner {
                self.is_taken[index] = true;
            }
        }
    }

    /// A file that has more or fewer copies of a kernel than before has neither gained nor lost it. A further copy
    /// is compared with what the first was.
    fn finish(self) -> Vec<Pair<'a>> {
        let paired = self.new.iter().zip(&self.partners).filter_map(|(new, old)| Some((new, &self.old[(*old)?])));
        let mut first_partners = HashMap::default();
        if self.partners.contains(&None) {
            first_partners.extend(paired.clone().rev().map(|(new, old)| (name_and_file(new), old.1)));
        }
        let mut kept = foldhash::HashSet::default();
        if self.is_taken.contains(&false) {
            kept.extend(paired.map(|(_, old)| name_and_file(old)));
        }
        let mut pairs = Vec::with_capacity(self.new.len());
        for (new, &partner) in self.new.iter().zip(&self.partners) {
            let old = match partner {
                Some(index) => Some(self.old[index].1),
                None => first_partners.get(&name_and_file(new)).copied(),
            };
            pairs.push((old, Some(new.1)));
        }
        for (old, &is_taken) in self.old.iter().zip(&self.is_taken) {
            if !is_taken && !kept.contains(&name_and_file(old)) {
                pairs.push((Some(old.1), None));
            }
        }
        pairs
    }
}

/// What the copies of a kernel in one file share.
fn name_and_file<'a>(&(name, member): &(usize, Member<'a>)) -> (usize, &'a Origin) {
    (name, &member.object.origin)
}
