//! Random programs, against a walk of every state that they can reach.

use std::collections::HashSet;

use hsaco::asm::Assembler;
use proptest::prelude::*;

use crate::{kernel, lint};

#[derive(Clone, Copy, Debug)]
enum Line {
    Load(u8),
    Use(u8),
    Wait(u8),
    Transfer,
    Select,
    Nop(u8),
    Branch(usize),
    Jump(usize),
}

fn lines() -> impl Strategy<Value = Vec<Line>> {
    let line = prop_oneof![
        2 => (1..4u8).prop_map(Line::Load),
        1 => (1..4u8).prop_map(Line::Use),
        3 => (0..3u8).prop_map(Line::Wait),
        1 => Just(Line::Transfer),
        1 => Just(Line::Select),
        1 => (0..3u8).prop_map(Line::Nop),
        2 => (0..12usize).prop_map(Line::Branch),
        1 => (0..12usize).prop_map(Line::Jump),
    ];
    prop::collection::vec(line, 12)
}

fn text(line: Line) -> String {
    match line {
        Line::Load(register) => format!("global_load_dword v{register}, v0, s[4:5]"),
        Line::Use(register) => format!("v_mov_b32 v9, v{register}"),
        Line::Wait(count) => format!("s_waitcnt vmcnt({count})"),
        Line::Transfer => "v_readfirstlane_b32 s8, v8".into(),
        Line::Select => "v_readlane_b32 s9, v8, s8".into(),
        Line::Nop(more) => format!("s_nop {more}"),
        Line::Branch(target) => format!("s_cbranch_execz .L{target}"),
        Line::Jump(target) => format!("s_branch .L{target}"),
    }
}

/// The rules that some run breaks. A state has the loads in flight, oldest first, and the wait states still needed.
fn broken_rules(lines: &[Line]) -> HashSet<&'static str> {
    let (mut broken, mut seen, mut states) = (HashSet::new(), HashSet::new(), vec![(0, Vec::new(), 0u8)]);
    while let Some(state) = states.pop() {
        let (at, mut loads, needed) = state.clone();
        if at == lines.len() || !seen.insert(state) {
            continue;
        }
        let (mut next, mut left) = (at + 1, needed.saturating_sub(1));
        match lines[at] {
            Line::Load(register) => {
                // No wait tells apart the loads before the last two, so they are kept as a set.
                loads.push(register);
                let mut old: Vec<_> = loads.drain(..loads.len().saturating_sub(2)).collect();
                old.sort_unstable();
                old.dedup();
                loads.splice(..0, old);
            }
            Line::Use(register) if loads.contains(&register) => _ = broken.insert("load-use"),
            Line::Wait(count) => _ = loads.drain(..loads.len().saturating_sub(count.into())),
            Line::Transfer => left = 4,
            Line::Select if needed > 0 => _ = broken.insert("lane-select"),
            Line::Nop(more) => left = left.saturating_sub(more),
            Line::Branch(target) => states.push((target, loads.clone(), left)),
            Line::Jump(target) => next = target,
            Line::Use(_) | Line::Select => {}
        }
        states.push((next, loads, left));
    }
    broken
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(5), ..Default::default() })]

    #[test]
    fn a_rule_is_reported_just_if_some_run_breaks_it(lines in lines()) {
        let body: String = lines.iter().enumerate().map(|(at, &line)| format!(".L{at}: {}\n", text(line))).collect();
        let report = lint(kernel("gfx906:xnack-", &body));
        let reported: HashSet<_> = report.findings.iter().map(|finding| finding.rule.name).collect();
        prop_assert_eq!(reported, broken_rules(&lines), "{}", body);
    }

    #[test]
    fn any_words_are_checked_or_listed_as_unchecked(
        gpu in prop::sample::select(&["gfx803", "gfx908", "gfx950", "gfx1010", "gfx1100, wave64", "gfx1201", "gfx1250"]),
        words in prop::collection::vec(any::<u32>(), 1..40),
    ) {
        let body: String = words.iter().map(|word| format!(".long {word}\n")).collect();
        let report = lint(Assembler::new().assemble("k.s", kernel(gpu, &body).as_bytes()).unwrap().object);
        prop_assert!(report.checked + report.unchecked.len() >= 1);
        prop_assert!(report.findings.iter().all(|finding| finding.to_string().contains(finding.rule.name)));
    }
}
