//! Which old kernel each new one is.
//!
//! A name is not enough: every translation unit that uses a template has a copy of it, and so may several files.

use std::ffi::OsStr;
use std::hash::Hash;
use std::path::Path;

use foldhash::HashMap;

use super::side::Member;

/// The old and the new kernel. One that was added or removed lacks one of them.
pub type Pair<'a> = (Option<Member<'a>>, Option<Member<'a>>);

/// Every new kernel in order, then the removed ones.
pub fn pair<'a>(old: Vec<Member<'a>>, new: Vec<Member<'a>>, by_target: bool) -> Vec<Pair<'a>> {
    // Names are long, so each is hashed once, and a number stands for it and the target.
    let mut numbers = HashMap::default();
    let mut numbered = |member: Member<'a>| {
        let (key, next) = ((member.object.target.as_ref().filter(|_| by_target), &member.kernel().name), numbers.len());
        (*numbers.entry(key).or_insert(next), member)
    };
    let (old, new): (Vec<_>, Vec<_>) =
        (old.into_iter().map(&mut numbered).collect(), new.into_iter().map(numbered).collect());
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
            partner.inspect(|&index| self.is_taken[index] = true);
        }
    }

    /// A file that has more or fewer copies of a kernel than before has neither gained nor lost it. A further copy
    /// is compared with what the first was.
    fn finish(self) -> Vec<Pair<'a>> {
        let copy = |&(name, member): &(usize, Member<'a>)| (name, &member.object.origin);
        let paired = || self.new.iter().zip(&self.partners).filter_map(|(new, old)| Some((new, &self.old[(*old)?])));
        let mut was = HashMap::default();
        if self.partners.contains(&None) {
            was.extend(paired().rev().map(|(new, old)| (copy(new), old.1)));
        }
        let mut kept = foldhash::HashSet::default();
        if self.is_taken.contains(&false) {
            kept.extend(paired().map(|(_, old)| copy(old)));
        }
        let present = self.new.iter().zip(&self.partners).map(|(new, partner)| {
            (partner.map(|index| self.old[index].1).or_else(|| was.get(&copy(new)).copied()), Some(new.1))
        });
        let gone =
            self.old.iter().zip(&self.is_taken).filter(|&(old, &is_taken)| !is_taken && !kept.contains(&copy(old)));
        present.chain(gone.map(|(old, _)| (Some(old.1), None))).collect()
    }
}
