//! Which old kernel each new one is.
//!
//! A name is not enough: every translation unit that uses a template has a copy of it, and so may several files.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::hash::Hash;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use hsaco_container::Origin;
use hsaco_gpu::TargetId;
use serde::Serialize;

use super::names::{without_build_hash, without_parameters};
use super::side::Member;

/// A kernel with no more bytes than this does nothing, so its code does not tell it from others.
const TRIVIAL_CODE_BYTES: u64 = 8;

/// Why two kernels with different names are taken to be one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pairing {
    /// The names differ only in a hash that the compiler has added, as in `.intern.HASH`.
    BuildHash,
    /// The names differ only in the parameters, and no other unpaired kernel has such a name.
    Signature,
    /// They have the same bytes, and no other unpaired kernel has those.
    Code,
}

/// A kernel that was added or removed lacks a side.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub old: Option<Member<'a>>,
    pub new: Option<Member<'a>>,
    /// `None` unless there are two names.
    pub by: Option<Pairing>,
}

/// Every new kernel in order, then the removed ones.
pub fn pair<'a>(old: Vec<Member<'a>>, new: Vec<Member<'a>>, by_target: bool) -> Vec<Pair<'a>> {
    let mut pairs = pair_by_name(old, new, by_target, |name| name.into());
    if pairs.iter().all(|pair| pair.old.is_some()) || pairs.iter().all(|pair| pair.new.is_some()) {
        return pairs;
    }
    pair_across_build_hashes(&mut pairs, by_target);
    pair_unique(&mut pairs, Pairing::Signature, |member| {
        let name = without_parameters(&without_build_hash(&member.kernel().name));
        Some((target_of(member, by_target), name))
    });
    pair_unique(&mut pairs, Pairing::Code, |member| {
        let digests = member.digests().filter(|_| member.kernel().code_bytes > TRIVIAL_CODE_BYTES)?;
        Some((target_of(member, by_target), digests.code))
    });
    pairs
}

fn target_of(member: Member<'_>, by_target: bool) -> Option<&TargetId> {
    member.object.target.as_ref().filter(|_| by_target)
}

fn pair_across_build_hashes(pairs: &mut Vec<Pair>, by_target: bool) {
    let removed = pairs.extract_if(.., |pair| pair.new.is_none()).filter_map(|pair| pair.old).collect();
    let added = pairs.iter().filter(|pair| pair.old.is_none()).filter_map(|pair| pair.new).collect();
    let mut again = pair_by_name(removed, added, by_target, without_build_hash).into_iter();
    for (pair, found) in pairs.iter_mut().filter(|pair| pair.old.is_none()).zip(&mut again) {
        *pair = Pair { by: found.old.map(|_| Pairing::BuildHash), ..found };
    }
    pairs.extend(again);
}

/// Pairs the added with the removed kernels that share a key, if on each side only one name has it. Copies go in order.
fn pair_unique<'a, K: Eq + Hash>(pairs: &mut Vec<Pair<'a>>, by: Pairing, key: impl Fn(Member<'a>) -> Option<K>) {
    let mut groups = HashMap::<K, [Vec<(usize, Member)>; 2]>::default();
    for (index, pair) in pairs.iter().enumerate() {
        if let (Some(member), None) | (None, Some(member)) = (pair.old, pair.new)
            && let Some(key) = key(member)
        {
            groups.entry(key).or_default()[usize::from(pair.new.is_some())].push((index, member));
        }
    }
    for [removed, added] in groups.into_values().filter(|sides| sides.iter().all(|side| has_one_name(side))) {
        for ((old, _), (new, _)) in removed.into_iter().zip(added) {
            (pairs[new].old, pairs[new].by) = (pairs[old].old.take(), Some(by));
        }
    }
    pairs.retain(|pair| pair.old.is_some() || pair.new.is_some());
}

fn has_one_name(members: &[(usize, Member)]) -> bool {
    members.iter().all(|(_, member)| member.kernel().name == members[0].1.kernel().name)
}

fn pair_by_name<'a>(
    old: Vec<Member<'a>>,
    new: Vec<Member<'a>>,
    by_target: bool,
    name: fn(&str) -> Cow<str>,
) -> Vec<Pair<'a>> {
    // Names are long, so each is hashed once, and a number stands for it and the target.
    let mut numbers = HashMap::default();
    let [old, new] = [old, new].map(|members| {
        let mut numbered = Vec::with_capacity(members.len());
        for member in members {
            let (key, next) = ((target_of(member, by_target), name(&member.kernel().name)), numbers.len());
            numbered.push((*numbers.entry(key).or_insert(next), member));
        }
        numbered
    });
    let mut matching = Matching { is_taken: vec![false; old.len()], partners: vec![None; new.len()], old, new };
    matching.pair_by(|member| (file_name(member), figures(member), code_digest(member)));
    matching.pair_by(|member| (file_name(member), figures(member)));
    matching.pair_by(file_name);
    matching.pair_by(|member| (figures(member), code_digest(member)));
    matching.pair_by(figures);
    matching.pair_by(|_| ());
    matching.finish()
}

fn code_digest(member: Member) -> Option<u64> {
    Some(member.digests()?.code)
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
        let mut kept = HashSet::default();
        if self.is_taken.contains(&false) {
            kept.extend(paired.map(|(_, old)| name_and_file(old)));
        }
        let mut pairs = Vec::with_capacity(self.new.len());
        for (new, &partner) in self.new.iter().zip(&self.partners) {
            let old = match partner {
                Some(index) => Some(self.old[index].1),
                None => first_partners.get(&name_and_file(new)).copied(),
            };
            pairs.push(Pair { old, new: Some(new.1), by: None });
        }
        for (old, &is_taken) in self.old.iter().zip(&self.is_taken) {
            if !is_taken && !kept.contains(&name_and_file(old)) {
                pairs.push(Pair { old: Some(old.1), new: None, by: None });
            }
        }
        pairs
    }
}

/// What the copies of a kernel in one file share.
fn name_and_file<'a>(&(name, member): &(usize, Member<'a>)) -> (usize, &'a Origin) {
    (name, &member.object.origin)
}
