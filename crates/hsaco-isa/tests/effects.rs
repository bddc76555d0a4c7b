//! What instructions do: the right values for those in `effects.txt`, and sound ones for every row.

mod common;

use hsaco_isa::{
    Access, AccessKind, Argument, File, Flow, Instruction, Isa, Location, Memory, Numbers, Processor, RegisterHalf,
};
use hsaco_table::{EffectLine, Effects, Row};

use common::{assert_none, isa_of, rows, snapshot_lines};

fn effect_lines() -> Vec<EffectLine> {
    EffectLine::read_all(include_str!("../table/effects.txt")).unwrap()
}

fn show_location(location: Location) -> String {
    let register = match location {
        Location::Scc => return "scc".into(),
        Location::Hardware(id) => return format!("hwreg{id}"),
        Location::Register(register) => register,
    };
    let low = if register.count == 1 { "_lo" } else { "" };
    let file = match register.file {
        File::Named if location.is_vcc() => return format!("vcc{low}"),
        File::Named if location.is_exec() => return format!("exec{low}"),
        File::Named if location.is_m0() => return "m0".into(),
        File::Named => return "flat_scratch".into(),
        File::Sgpr => "s",
        File::Ttmp => "ttmp",
        File::Vgpr => "v",
        File::Agpr => "a",
    };
    match register.count {
        1 => format!("{file}{}", register.first),
        _ => format!("{file}[{}:{}]", register.first, register.last()),
    }
}

fn show_access(access: &Access) -> String {
    let half = match access.half {
        None => "",
        Some(RegisterHalf::Low) => ".l",
        Some(RegisterHalf::High) => ".h",
    };
    let partial = if access.kind == AccessKind::PartialWrite { "~" } else { "" };
    let implicit = if access.is_implicit() { "*" } else { "" };
    let indexed = if access.is_indexed { "+i" } else { "" };
    format!(" {partial}{implicit}{}{half}{indexed}", show_location(access.location))
}

fn describe(instruction: &Instruction) -> String {
    let mut words = vec![format!("{:?}", instruction.class())];
    words.extend(instruction.memory().map(|memory| format!("{memory:?}")));
    if instruction.flow() != Flow::Next {
        words.push(format!("{:?}", instruction.flow()));
    }
    words.extend(instruction.arithmetic().map(|arithmetic| format!("{arithmetic:?}")));
    if instruction.renumbers_registers() {
        words.push("renumbers".into());
    }
    let (mut reads, mut writes) = (String::new(), String::new());
    for access in instruction.accesses() {
        let list = if access.is_write() { &mut writes } else { &mut reads };
        list.push_str(&show_access(&access));
    }
    format!("{};{reads};{writes}", words.join(" ")).replace(";;", "; ;")
}

#[test]
fn instructions_have_the_listed_effects() {
    let (mut isa, mut faults) = (None, Vec::new());
    for line in include_str!("effects.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            isa = Processor::named(name).map(Isa::new);
            continue;
        }
        let (isa, (text, expected)) = (isa.unwrap(), line.split_once(" => ").expect(line));
        let parsed = isa.parse(text.as_bytes(), &mut Numbers).expect(line);
        for instruction in [parsed, isa.decode(isa.encode(&parsed).bytes()).expect(line)] {
            if describe(&instruction) != expected {
                faults.push(format!("{line}, not {}", describe(&instruction)));
            }
        }
    }
    assert_none(&faults, "wrong effects");
}

#[test]
fn every_row_has_effects_and_every_line_has_a_row() {
    let (rows, lines) = (rows(), effect_lines());
    for row in &rows {
        let effects = Effects::of(row, &lines).unwrap();
        assert_eq!(effects.len(), row.opcodes.len());
        for (_, Effects { memory, .. }) in effects {
            assert!(!row.has_trait("atomic") || memory == Some(Memory::Atomic), "{}", row.name);
            assert!(!row.has_trait("store") || memory != Some(Memory::Load), "{}", row.name);
        }
    }
    for (index, line) in lines.iter().enumerate() {
        assert!(rows.iter().any(|row| line.matches(row)), "line {index}, without comments, matches no row");
    }
}

#[test]
fn an_unknown_kind_of_instruction_has_no_effects() {
    let lines = effect_lines();
    for head in [
        "s_new SOP1",
        "s_new SOP2",
        "s_new SOPC",
        "s_new SOPK",
        "s_new SOPP",
        "s_cbranch_new SOPP",
        "s_new SMEM",
        "s_add_u128 SOP2",
        "v_new VOP4",
        "v_new VOPC",
        "v_new MFMA",
        "ds_new DS",
        "buffer_new MUBUF",
        "global_new GLOBAL",
        "image_new MIMG",
    ] {
        let row = &Row::read_all(&format!("{head} | | 1200=0x01")).unwrap()[0];
        assert!(Effects::of(row, &lines).is_err_and(|error| error.contains("no line")), "{head}");
    }
}

/// The first way in which its effects disagree with its operands.
fn contradiction(instruction: &Instruction) -> Option<&'static str> {
    let accesses = instruction.accesses();
    let is_direct = matches!(instruction.flow(), Flow::Jump | Flow::ConditionalJump | Flow::Call);
    if is_direct != instruction.branch_offset().is_some() {
        return Some("its flow does not suit its operands");
    }
    for (argument, index) in instruction.arguments().zip(0..) {
        let is_numbered = matches!(argument, Argument::Register(register) if register.file != File::Named);
        if is_numbered && !accesses.iter().any(|access| access.argument == Some(index)) {
            return Some("an operand is neither read nor written");
        }
    }
    match (instruction.memory(), accesses.iter().any(Access::is_write)) {
        (Some(Memory::Load | Memory::AtomicReturn), false) => Some("its result goes nowhere"),
        (Some(Memory::Store | Memory::Atomic | Memory::LoadToLds | Memory::StoreFromLds | Memory::Cache), true) => {
            Some("it has no result, but writes a register")
        }
        _ => None,
    }
}

#[test]
fn effects_agree_with_operands_in_every_row() {
    let mut faults = Vec::new();
    for (dialect, line) in snapshot_lines() {
        for (set, bytes) in &line.encodings {
            if let Some(fault) = contradiction(&isa_of(&line, *set, dialect).decode(bytes).unwrap()) {
                faults.push(format!("{}: {}: {fault}", set.processor(), line.text));
            }
        }
    }
    assert_none(&faults, "contradictions");
}

#[test]
fn the_width_of_a_load_is_that_of_its_result() {
    let mut faults = Vec::new();
    for (dialect, line) in snapshot_lines() {
        for (set, bytes) in &line.encodings {
            let load = isa_of(&line, *set, dialect).decode(bytes).unwrap();
            let is_unsized =
                ["format", "image_", "_block", "direct", "param"].iter().any(|it| load.name().contains(it));
            // In waves of 64 lanes, these move half of what they are named for.
            let is_unsized = is_unsized || load.name().starts_with("global_load_tr_");
            let Some(Argument::Register(result)) = load.arguments().next() else { continue };
            if load.memory() == Some(Memory::Load) && !is_unsized && !line.text.contains("tfe") {
                let addresses = if load.name().contains("read2") || load.name().contains("2addr") { 2 } else { 1 };
                if load.access_bytes().map(|bytes| bytes.div_ceil(4) * addresses) != Some(result.count.into()) {
                    faults.push(format!("{}: {}", set.processor(), line.text));
                }
            }
        }
    }
    assert_none(&faults, "wrong widths");
}
