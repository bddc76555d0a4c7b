//! What lets `Isa::is_canonical` pass the usual instruction at a glance. To err towards doubt only costs time.

use hsaco_table::{Modifier, Operand, Presence, Rules, Shape, Style, Syntax};

/// The bits that no text shows, and those whose text does not bring back every value.
pub fn watched_bits(shape: &Shape) -> u128 {
    let inside = u128::MAX >> (128 - 8 * u32::from(shape.size.min(16)));
    let operands = shape.operands.iter().fold(0, |mask, operand| mask | faithful_operand_bits(operand, shape.rules));
    let modifiers =
        shape.modifiers.iter().fold(0, |mask, modifier| mask | faithful_modifier_bits(modifier, shape.rules));
    inside & !(operands | modifiers)
}

fn faithful_operand_bits(operand: &Operand, rules: Rules) -> u128 {
    match *operand {
        Operand::Value(value) if rules.contains(Rules::HIDES_SIGNS) => value.field.mask(),
        Operand::Value(value) => value.mask(),
        Operand::Immediate(field, syntax) => field.place(faithful_values(syntax, field.largest(), rules)),
        _ => 0,
    }
}

/// The bits of an immediate that may have any values.
fn faithful_values(syntax: Syntax, largest: u32, rules: Rules) -> u32 {
    match syntax {
        Syntax::SignedOffset if rules.contains(Rules::BUFFER) => largest >> 1,
        // The decoder has a closer look at these two, which are common.
        Syntax::Waitcnt | Syntax::DelayAlu => largest,
        Syntax::Count | Syntax::Pattern | Syntax::UnsignedPattern | Syntax::Omissible | Syntax::Branch => largest,
        Syntax::SignedOffset | Syntax::UnsignedOffset | Syntax::Depctr | Syntax::Event => largest,
        _ => 0,
    }
}

fn faithful_modifier_bits(modifier: &Modifier, rules: Rules) -> u128 {
    let largest = modifier.bits.largest();
    modifier.bits.place(match modifier.style {
        _ if matches!(modifier.presence, Presence::Refused | Presence::Hidden) => 0,
        Style::Flag if modifier.presence == Presence::Required => 0,
        // It excludes others.
        Style::Flag if modifier.keyword.as_bytes() == b"addr64" => 0,
        Style::Flag | Style::Signed | Style::Hex | Style::List(_) | Style::TruthTable => largest,
        Style::OutputScale | Style::BoundControl | Style::LaneList | Style::FetchInactive => largest,
        Style::Unsigned(bits) => (1 << bits) - 1,
        Style::Like(syntax) => faithful_values(syntax, largest, rules),
        Style::Named(names) if names.names().len() > largest as usize => largest,
        // Both values of the lowest bit have a name, at any scope.
        Style::TemporalHint => 1,
        _ => 0,
    })
}

/// One more than the scalar sources that it may surely have; 0 if its rules must always be checked.
pub fn safe_scalars(shape: &Shape) -> u8 {
    let on_vectors = Rules::DUAL | Rules::ACCUMULATES | Rules::EVEN_REGISTER | Rules::WIDE_DPP | Rules::SHADOWED;
    let reads_vcc = shape.operands.contains(&Operand::Vcc(true));
    if shape.rules.intersects(on_vectors) {
        0
    } else if !shape.rules.contains(Rules::VECTOR_ALU) {
        u8::MAX
    } else if reads_vcc || shape.rules.intersects(Rules::READS_VCC | Rules::READS_M0 | Rules::PACKED_F32) {
        1
    } else {
        2
    }
}
