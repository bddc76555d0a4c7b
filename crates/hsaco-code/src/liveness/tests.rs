use proptest::prelude::*;

use super::*;
use crate::addresses;
use crate::step::tests::with_steps;

fn liveness(gpu: &str, lines: &str, entry: Entry) -> Liveness {
    let isa = Isa::new(hsaco_isa::Processor::named(gpu).unwrap());
    with_steps(gpu, lines, |steps| Liveness::of(&isa, steps, &ControlFlow::of(steps, &addresses(steps)), entry))
}

fn is_live(liveness: &Liveness, file: File, first: u16, step: usize) -> bool {
    let register = Register { file, first, count: 1 };
    liveness.ranges.iter().any(|range| range.register == register && range.steps.contains(&step))
}

/// A letter for each instruction: `#` if v1 is live before it. It may hold a value from the start.
fn life_of_v1(gpu: &str, lines: &str) -> String {
    let found = liveness(gpu, &format!("{lines}; s_endpgm"), Entry::Callee);
    (0..lines.split(';').count()).map(|step| if is_live(&found, File::Vgpr, 1, step) { '#' } else { '.' }).collect()
}

const WRITE: &str = "v_mov_b32 v1, 0";
const READ: &str = "v_mov_b32 v9, v1";
const IF: &str = "s_and_saveexec_b64 s[4:5], vcc";
const END: &str = "s_or_b64 exec, exec, s[4:5]";

#[test]
fn a_masked_write_ends_a_life_only_for_the_reads_under_that_mask() {
    let (rest, flip) = ("s_xor_b64 s[4:5], exec, s[4:5]", "s_andn2_saveexec_b64 s[4:5], s[4:5]");
    let (spill, reload) = ("v_writelane_b32 v8, s4, 3", "v_readlane_b32 s6, v8, 3");
    for (lines, expected) in [
        (&[WRITE, READ][..], ".#"),
        (&[IF, WRITE, END, READ], "####"),
        (&[WRITE, IF, WRITE, END, READ], ".####"),
        (&[IF, "s_cbranch_execz 2", WRITE, READ, END], "...#."),
        (&[IF, rest, "s_cbranch_execz 1", WRITE, flip, WRITE, END, READ], "....####"),
        (&["s_mov_b64 s[4:5], exec", "v_cmpx_eq_u32 vcc, 0, v0", WRITE, "s_mov_b64 exec, s[4:5]", READ], "#####"),
        (&[IF, WRITE, IF, spill, WRITE, reload, "s_or_b64 exec, exec, s[6:7]", READ], "..######"),
        (&[WRITE, "s_mov_b64 exec, s[8:9]", WRITE, "s_mov_b64 exec, -1", READ], ".####"),
        (&["s_mov_b64 exec, s[8:9]", "s_mov_b64 exec, -1", WRITE, "s_mov_b64 exec, s[8:9]", READ], "...##"),
        (&[WRITE, "s_mov_b32 exec_hi, 0", WRITE, "s_mov_b32 exec_hi, -1", READ], ".####"),
    ] {
        assert_eq!(life_of_v1("gfx906", &lines.join(";")), expected, "{lines:?}");
    }
}

#[test]
fn a_write_to_a_part_keeps_the_rest() {
    for (gpu, lines, expected) in [
        ("gfx1100", "v_mov_b32 v1, 0; v_mov_b16 v1.l, 0; v_mov_b32 v9, v1", ".##"),
        ("gfx1100", "v_mov_b16 v1.l, 0; v_mov_b16 v1.h, 0; v_mov_b32 v9, v1", ".##"),
        ("gfx1100", "v_mov_b16 v1.l, 0; v_mov_b16 v9.l, v1.l", ".#"),
        ("gfx906", "v_mov_b32 v1, v2 row_shr:1; v_mov_b32 v9, v1", "##"),
        ("gfx906", "v_writelane_b32 v1, s0, 0; v_readlane_b32 s0, v1, 0", "##"),
        ("gfx1030", "v_mov_b32 v1, 0; v_movrels_b32 v9, v0", ".#"),
    ] {
        assert_eq!(life_of_v1(gpu, lines), expected, "{lines}");
    }
}

#[test]
fn a_call_reads_what_was_written_for_it() {
    let call = "s_swappc_b64 s[30:31], s[4:5]";
    assert_eq!(life_of_v1("gfx906", &[WRITE, call].join(";")), ".#");
    assert_eq!(life_of_v1("gfx906", &[WRITE, READ, call].join(";")), ".#.");
}

#[test]
fn a_register_that_nothing_has_written_holds_no_value() {
    let lines = "s_nop 0; v_writelane_b32 v7, s0, 0; v_readlane_b32 s9, v7, 0; v_accvgpr_write_b32 a3, v0; s_endpgm";
    let found = liveness("gfx942", lines, Entry::Kernel { vgprs: 1, sgprs: 2 });
    let counts: Vec<_> = found.pressure.iter().map(|it| (it.vgprs, it.agprs, it.sgprs)).collect();
    assert_eq!(counts, [(1, 0, 1), (2, 0, 1), (2, 0, 1), (1, 1, 0), (0, 0, 0)]);
}

/// One instruction of a random program, on four VGPRs and three masks.
#[derive(Clone, Copy, Debug)]
enum Op {
    Copy {
        to: usize,
        from: usize,
    },
    Set(usize),
    Compare(usize),
    /// A bitwise operation, by its index in `LOGIC`. Mask 3 is EXEC.
    Logic {
        operation: usize,
        to: usize,
        from: [usize; 2],
    },
    SaveExec {
        operation: usize,
        to: usize,
        from: usize,
    },
    Move {
        to: usize,
        from: usize,
    },
    AllOn,
    Jump {
        condition: usize,
        to: usize,
    },
}

type Bitwise = fn(u8, u8) -> u8;
const LOGIC: [(&str, Bitwise); 4] =
    [("and", |a, b| a & b), ("or", |a, b| a | b), ("xor", |a, b| a ^ b), ("andn2", |a, b| a & !b)];
const MASKS: [&str; 4] = ["s[0:1]", "s[2:3]", "s[4:5]", "exec"];
const LENGTH: usize = 16;

impl Op {
    fn text(self, at: usize, program: &[Op]) -> String {
        match self {
            Self::Copy { to, from } => format!("v_mov_b32 v{to}, v{from}"),
            Self::Set(to) => format!("v_mov_b32 v{to}, 0"),
            Self::Compare(to) => format!("v_cmp_eq_u32_e64 {}, 0, 0", MASKS[to]),
            Self::Logic { operation, to, from: [a, b] } => {
                format!("s_{}_b64 {}, {}, {}", LOGIC[operation].0, MASKS[to], MASKS[a], MASKS[b])
            }
            Self::SaveExec { operation, to, from } => {
                format!("s_{}_saveexec_b64 {}, {}", LOGIC[operation].0, MASKS[to], MASKS[from])
            }
            Self::Move { to, from } => format!("s_mov_b64 {}, {}", MASKS[to], MASKS[from]),
            Self::AllOn => "s_mov_b64 exec, -1".into(),
            Self::Jump { condition, to } => {
                format!(
                    "s_cbranch_{} {}",
                    ["scc0", "execz", "execnz"][condition],
                    words(&program[..to]) - words(&program[..=at])
                )
            }
        }
    }
}

fn words(program: &[Op]) -> i64 {
    program.iter().map(|op| if matches!(op, Op::Compare(_)) { 2 } else { 1 }).sum()
}

fn plain_op() -> impl Strategy<Value = Op> {
    prop_oneof![
        (0..4usize, 0..4usize).prop_map(|(to, from)| Op::Copy { to, from }),
        (0..4usize).prop_map(Op::Set),
        (0..=LENGTH).prop_map(|to| Op::Jump { condition: 0, to }),
    ]
}

fn any_op() -> impl Strategy<Value = Op> {
    prop_oneof![
        8 => plain_op(),
        1 => (0..3usize).prop_map(Op::Compare),
        2 => (0..4usize, 0..4usize, [0..4usize, 0..4]).prop_map(|(operation, to, from)| Op::Logic { operation, to, from }),
        2 => (0..4usize, 0..3usize, 0..3usize).prop_map(|(operation, to, from)| Op::SaveExec { operation, to, from }),
        2 => (0..4usize, 0..4usize).prop_map(|(to, from)| Op::Move { to, from }),
        1 => Just(Op::AllOn),
        1 => (1..3usize, 0..=LENGTH).prop_map(|(condition, to)| Op::Jump { condition, to }),
    ]
}

fn analyse(program: &[Op]) -> Liveness {
    let lines: String = program.iter().enumerate().map(|(at, op)| op.text(at, program) + ";").collect();
    liveness("gfx906", &(lines + "s_endpgm"), Entry::Callee)
}

/// Runs a wave of eight lanes, with a byte of `chance` for each comparison and branch. Gives each step that has run, and
/// the lanes that were active.
fn run(program: &[Op], chance: &[u8]) -> Vec<(usize, u8)> {
    let (mut masks, mut at, mut path) = ([chance[0], chance[1], chance[2], u8::MAX], 0, Vec::new());
    for &random in chance {
        let (Some(&op), exec) = (program.get(at), masks[3]) else { break };
        path.push((at, exec));
        at += 1;
        match op {
            Op::Compare(to) => masks[to] = random & exec,
            Op::Logic { operation, to, from: [a, b] } => masks[to] = LOGIC[operation].1(masks[a], masks[b]),
            Op::SaveExec { operation, to, from } => {
                (masks[3], masks[to]) = (LOGIC[operation].1(masks[from], exec), exec)
            }
            Op::Move { to, from } => masks[to] = masks[from],
            Op::AllOn => masks[3] = u8::MAX,
            Op::Jump { condition, to } if [random < 128, exec == 0, exec != 0][condition] => at = to,
            _ => {}
        }
    }
    path
}

/// Whether some path from `start` reads a VGPR before it writes it.
fn is_read_first(program: &[Op], start: usize, register: usize) -> bool {
    let (mut pending, mut seen) = (vec![start], [false; LENGTH + 1]);
    while let Some(at) = pending.pop() {
        match program.get(at).filter(|_| !std::mem::replace(&mut seen[at], true)) {
            Some(&Op::Copy { from, .. }) if from == register => return true,
            Some(&(Op::Copy { to, .. } | Op::Set(to))) if to == register => {}
            Some(&Op::Jump { to, .. }) => pending.extend([at + 1, to]),
            Some(_) => pending.push(at + 1),
            None => {}
        }
    }
    false
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(9), cases: 1000, ..Default::default() })]

    #[test]
    fn whatever_a_lane_goes_on_to_read_is_live(
        program in prop::collection::vec(any_op(), LENGTH),
        runs in prop::collection::vec(prop::collection::vec(any::<u8>(), 48), 4),
    ) {
        let found = analyse(&program);
        for chance in runs {
            let mut reading_lanes = [0u8; 4];
            for (step, exec) in run(&program, &chance).into_iter().rev() {
                if let Op::Copy { to, .. } | Op::Set(to) = program[step] {
                    reading_lanes[to] &= !exec;
                }
                if let Op::Copy { from, .. } = program[step] {
                    reading_lanes[from] |= exec;
                }
                for register in (0..4).filter(|&register| reading_lanes[register] != 0) {
                    prop_assert!(is_live(&found, File::Vgpr, register as u16, step), "v{register} at {step}");
                }
            }
        }
    }

    #[test]
    fn with_all_lanes_on_nothing_else_is_live(program in prop::collection::vec(plain_op(), LENGTH)) {
        let found = analyse(&program);
        for (step, register) in (0..LENGTH).flat_map(|step| (0..4).map(move |register| (step, register))) {
            prop_assert_eq!(is_live(&found, File::Vgpr, register as u16, step), is_read_first(&program, step, register));
        }
    }
}
