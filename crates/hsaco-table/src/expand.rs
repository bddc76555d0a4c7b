//! Joins a row with a format: the row picks and narrows what the format offers.

use crate::*;

/// One form of one instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expanded {
    /// Whether the printed mnemonic ends in the suffix of the shape's variant.
    pub suffixed: bool,
    /// The opcode's bits, to be joined with the shape's fixed ones.
    pub opcode: u128,
    pub shape: Shape,
    /// The features without which its rows do not hold.
    pub needs: Mode,
}

/// What a type says about the sign modifiers of a source, unless its tags say otherwise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signs {
    Plain,
    /// `neg` and `abs`.
    Float,
}

impl Number {
    /// The operand types of the table: name, constants, registers and sign modifiers.
    pub const TYPES: [(&str, Number, u8, Signs); 11] = [
        ("b16", Number::I16, 1, Signs::Plain),
        ("f16", Number::F16, 1, Signs::Float),
        ("bf16", Number::Bf16, 1, Signs::Float),
        ("b32", Number::B32, 1, Signs::Plain),
        ("f32", Number::B32, 1, Signs::Float),
        ("b64", Number::I64, 2, Signs::Plain),
        ("f64", Number::F64, 2, Signs::Float),
        ("pk_f16", Number::PackedF16, 1, Signs::Plain),
        ("pk_bf16", Number::PackedBf16, 1, Signs::Plain),
        ("splat_f16", Number::SplatF16, 1, Signs::Plain),
        ("literal_f16", Number::LiteralF16, 1, Signs::Plain),
    ];

    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::I16 | Self::F16 | Self::Bf16 => 16,
            Self::I64 | Self::F64 => 64,
            _ => 32,
        }
    }
}

impl Syntax {
    /// The names of the syntaxes that a row may choose for an immediate.
    pub const NAMES: [(&str, Syntax); 13] = [
        ("count", Syntax::Count),
        ("pattern", Syntax::Pattern),
        ("unsigned", Syntax::UnsignedPattern),
        ("omissible", Syntax::Omissible),
        ("branch", Syntax::Branch),
        ("waitcnt", Syntax::Waitcnt),
        ("depctr", Syntax::Depctr),
        ("delay", Syntax::DelayAlu),
        ("sendmsg", Syntax::Sendmsg),
        ("hwreg", Syntax::Hwreg),
        ("gpr_idx", Syntax::GprIdx),
        ("version", Syntax::Version),
        ("event", Syntax::Event),
    ];
}

/// The flag that a row writes in lower case and with dashes.
pub(crate) fn flag<F: bitflags::Flags>(word: &str) -> Option<F> {
    let same = |(left, right): (u8, u8)| left.eq_ignore_ascii_case(&right) || (left, right) == (b'_', b'-');
    let found = F::FLAGS
        .iter()
        .find(|flag| flag.name().len() == word.len() && flag.name().bytes().zip(word.bytes()).all(same))?;
    Some(F::from_bits_retain(found.value().bits()))
}

/// Whether a word among a row's traits means the same in every family.
pub fn is_known_trait(word: &str) -> bool {
    flag::<Mode>(word).is_some()
        || flag::<Rules>(word).is_some()
        || ["bare", "suffixed", "as-e32", "no-op_sel"].contains(&word)
}

/// The form that `row` has in `format`, if it has one there.
pub fn expand(row: &Row, format: &Format, set: Set, mode: Mode) -> Result<Option<Expanded>, String> {
    let applies = row.family == format.family && row.has_form(format.form) && mode.contains(row.needs());
    let Some(opcode) = row.opcode(set).filter(|_| applies) else { return Ok(None) };
    if opcode >= format.opcode_range.1 {
        return Err(format!("{}: opcode {opcode:#x} does not fit {}", row.name, format.family));
    }
    let named = row.traits.iter().filter_map(|word| flag::<Rules>(word));
    let mut shape = Shape {
        size: format.size,
        checked: 0,
        essential: 0,
        loose: 0,
        fixed: format.fixed,
        zero_sources: 0,
        variant: if row.has_trait("as-e32") { Variant::E32 } else { format.variant },
        rules: format.rules | named.collect(),
        operands: Vec::new(),
        modifiers: Vec::new(),
    };
    for spec in &row.operands {
        // An operand that the format lacks is not written there, as `saddr` in plain flat accesses.
        if let Some(&(_, offered)) = format.operands.iter().find(|entry| entry.0 == spec.field) {
            let operand = operand(spec, offered, row, set, mode);
            shape.operands.push(operand.ok_or_else(|| format!("{}: cannot read the operand `{spec}`", row.name))?);
        }
    }
    let pinned =
        add_modifiers(&mut shape, row, format).ok_or_else(|| format!("{}: cannot read its modifiers", row.name))?;
    narrow_by_rules(&mut shape, set);
    let operand_bits = shape.operands.iter().fold(0, |mask, operand| mask | operand.mask());
    let modifier_bits = shape.modifiers.iter().fold(0, |mask, modifier| mask | modifier.bits.mask());
    let all = u128::MAX >> (128 - 8 * u32::from(format.size.min(16)));
    shape.fixed &= !operand_bits | pinned;
    let ignored = if shape.rules.contains(Rules::EXACT) {
        format.always_ignored
    } else {
        format.ignored | unused_signs(&shape, row, format)
    };
    shape.checked = all & !(operand_bits | modifier_bits | ignored)
        | offset_sign(&shape, set)
        | format.identity
        | format.opcode.mask()
        | pinned;
    shape.essential = shape.checked & !format.tolerated;
    shape.loose = shape.checked & format.loose;
    shape.zero_sources = zero_sources(format, operand_bits | modifier_bits | shape.checked | shape.fixed);
    let suffixed = (format.suffixed || row.has_trait("suffixed")) && !row.has_trait("bare");
    Ok(Some(Expanded { suffixed, opcode: format.opcode_bits(opcode), shape, needs: row.needs() }))
}

/// The constant 0 in each source field that has none of the `taken` bits, as bits of the second word.
fn zero_sources(format: &Format, taken: u128) -> u32 {
    let unused = format.long_sources.iter().filter(|field| field.mask() & taken == 0);
    unused.map(|field| (field.place(ZERO.into()) >> 32) as u32).sum()
}

/// The sign bit of a scalar buffer offset, where an instruction that has it set does not decode.
fn offset_sign(shape: &Shape, set: Set) -> u128 {
    if set >= Set::Gfx1200 && shape.rules.contains(Rules::BUFFER) { Bit(55).mask() } else { 0 }
}

/// The sign bits of the sources that are not floats, in an instruction where some source is.
fn unused_signs(shape: &Shape, row: &Row, format: &Format) -> u128 {
    if shape.variant == Variant::Sdwa || shape.operands.iter().all(|operand| sign_bits(operand) == 0) {
        return 0;
    }
    let mut bits = 0;
    for (field, offered) in &format.operands {
        if row.operands.iter().any(|spec| spec.field == *field && spec.kind != "mask") {
            bits |= sign_bits(offered);
        }
    }
    bits
}

fn sign_bits(operand: &Operand) -> u128 {
    match operand {
        Operand::Value(value) => value.neg.mask() | value.abs.mask(),
        _ => 0,
    }
}

/// Every form that the rows have in a set and a mode, with its name and the index of its format.
pub fn expand_all<'a>(
    rows: &[&'a Row],
    formats: &[Format],
    set: Set,
    mode: Mode,
) -> Result<Vec<(&'a str, usize, Expanded)>, String> {
    let mut forms = Vec::new();
    for (index, format) in formats.iter().enumerate() {
        for row in rows.iter().filter(|row| row.family == format.family) {
            forms.extend(expand(row, format, set, mode)?.map(|expanded| (row.name.as_str(), index, expanded)));
        }
    }
    // The format of the second half of a dual instruction follows that of the first.
    let (halves, mut forms): (Vec<_>, Vec<_>) =
        forms.into_iter().partition(|form| matches!(formats[form.1].form, "x" | "y"));
    for (name, index, x) in halves.iter().filter(|half| formats[half.1].form == "x") {
        let partners = halves.iter().filter(|half| half.1 == index + 1);
        forms.extend(partners.map(|(partner, _, y)| (*name, index + 1, expand_pair(x, partner, y))));
    }
    Ok(forms)
}

/// The dual instruction that issues `x` and `y`, whose mnemonic is `partner`, together.
pub fn expand_pair(x: &Expanded, partner: &str, y: &Expanded) -> Expanded {
    let between = [Operand::Partner(Keyword::new(partner))];
    let mut rules = x.shape.rules | (y.shape.rules - Rules::ADDS_TO_DST - Rules::PREFERRED);
    rules.set(Rules::MOVES, (x.shape.rules & y.shape.rules).contains(Rules::MOVES));
    rules.set(Rules::PARTNER_ADDS_TO_DST, y.shape.rules.contains(Rules::ADDS_TO_DST));
    let shape = Shape {
        checked: x.shape.checked & y.shape.checked,
        essential: x.shape.essential & y.shape.essential,
        loose: x.shape.loose | y.shape.loose,
        rules,
        operands: [&x.shape.operands[..], &between, &y.shape.operands].concat(),
        ..y.shape.clone()
    };
    Expanded { suffixed: false, opcode: x.opcode | y.opcode, shape, needs: x.needs | y.needs }
}

/// What the set has at all, for an operand of this width.
pub fn possible_accepts(set: Set, width: Width) -> Accepts {
    let words = match width {
        Width::Fixed(words) => words,
        _ => 1,
    };
    let has_lds_direct = set < Set::Gfx1100 && !set.aligns_vectors();
    let mut accepts = Accepts::all();
    accepts.set(Accepts::AGPR, set.has_agprs());
    accepts.set(Accepts::NULL, set.null().is_some());
    accepts.set(Accepts::M0, words == 1 && width != Width::LaneMask);
    accepts.set(Accepts::LDS, words == 1 && has_lds_direct);
    accepts.set(Accepts::VCC | Accepts::EXEC | Accepts::STATUS, words <= 2);
    accepts
}

fn operand(spec: &OperandSpec, offered: Operand, row: &Row, set: Set, mode: Mode) -> Option<Operand> {
    Some(match offered {
        Operand::Value(offered) => Operand::Value(value(spec, offered, row, set, mode)?),
        Operand::Literal(_) => Operand::Literal(value_type(&spec.kind)?.0),
        Operand::Immediate(field, Syntax::Count) => {
            Operand::Immediate(field, Syntax::NAMES.iter().find(|entry| entry.0 == spec.kind)?.1)
        }
        Operand::ImageAddress(address) => {
            Operand::ImageAddress(ImageAddress { parts: address_parts(spec, set)?, ..address })
        }
        fixed => fixed,
    })
}

/// Reads `f32`, `b128`, or `f32[4]` for four registers with the constants of `f32`.
fn value_type(kind: &str) -> Option<(Number, u8, Signs)> {
    let (name, words) = match kind.strip_suffix(']') {
        Some(rest) => rest.split_once('[').and_then(|(name, words)| Some((name, Some(words.parse().ok()?))))?,
        None => (kind, None),
    };
    match Number::TYPES.iter().find(|entry| entry.0 == name) {
        Some(&(_, number, natural, signs)) => Some((number, words.unwrap_or(natural), signs)),
        None => Some((Number::B32, (name.strip_prefix('b')?.parse::<u16>().ok()? / 32).try_into().ok()?, Signs::Plain)),
    }
}

fn value(spec: &OperandSpec, offered: Value, row: &Row, set: Set, mode: Mode) -> Option<Value> {
    let mut value = offered;
    let mut signs = Signs::Plain;
    match spec.kind.as_str() {
        "" => {}
        "mask" => value.width = Width::LaneMask,
        kind => {
            let words;
            (value.number, words, signs) = value_type(kind)?;
            value.width = match offered.width {
                Width::WithStatus(_, tfe) if tfe.exists() && row.has_trait("tfe") => Width::WithStatus(words, tfe),
                _ if spec.has_tag("matrix") => Width::Matrix(words, (spec.field == "src1").into()),
                _ => Width::Fixed(words),
            };
        }
    }
    // LLVM lets a pair read from LDS, though no processor that has pairs can.
    let slip = if row.family == "VOPD" && !set.has_wide_literals() { Accepts::LDS } else { Accepts::empty() };
    value.accepts = accepts(spec, offered.accepts)? & (possible_accepts(set, value.width) | slip);
    if !value.accepts.contains(Accepts::VECTOR) {
        value.acc = Bit::NONE;
    }
    let explicit = ["neg", "abs", "plain"].iter().any(|tag| spec.has_tag(tag));
    let has = |tag| if explicit { spec.has_tag(tag) } else { signs == Signs::Float };
    // SDWA can extend the sign of any source that is not a float.
    let extends = !has("neg") && !spec.has_tag("no-sext");
    for (bit, wanted) in [(&mut value.neg, has("neg")), (&mut value.abs, has("abs")), (&mut value.sext, extends)] {
        *bit = if wanted { *bit } else { Bit::NONE };
    }
    let is_half = (value.number.bits() == 16 && !spec.has_tag("whole")) || spec.has_tag("half");
    value.half = match offered.half {
        _ if !is_half || set < Set::Gfx1100 || !value.accepts.contains(Accepts::VGPR) => Half::Whole,
        half if mode.contains(Mode::TRUE16) => half,
        Half::InField => Half::Below128,
        _ => Half::Whole,
    };
    if !value.accepts.intersects(Accepts::CONSTANT) {
        value.number = if matches!(value.half, Half::InField | Half::InBit(_)) { Number::I16 } else { Number::B32 };
    }
    if set.generation() == Generation::Gfx125 && value.accepts.contains(Accepts::VGPR) {
        value.port = port(spec, row);
    }
    Some(value)
}

fn port(spec: &OperandSpec, row: &Row) -> Port {
    let position = |field: &str| row.operands.iter().position(|other| other.field == field);
    match spec.field.as_str() {
        // The scales of a matrix product lie in the first 256 registers, also where they are loaded apart.
        _ if row.family == "VOP3P" && position("vdst").is_none() => Port::Low,
        "src0" | "addr" | "vaddr" => Port::Src0,
        // After the constant, it is the third source.
        "src1" if position("k").is_some_and(|k| Some(k) < position("src1")) => Port::Src2,
        "src1" | "data" | "data0" => Port::Src1,
        "src2" | "data1" => Port::Src2,
        "vdst" | "vdata" => Port::Dst,
        _ => Port::Low,
    }
}

/// Applies the tags that say what an operand accepts: letters that replace the format's choice,
/// then names to add with `+` or to take away with `-`.
fn accepts(spec: &OperandSpec, offered: Accepts) -> Option<Accepts> {
    let mut accepts = offered;
    for tag in &spec.tags {
        if let Some(name) = tag.strip_prefix('-') {
            accepts -= flag(name)?;
        } else if let Some(name) = tag.strip_prefix('+') {
            accepts |= flag(name)?;
        } else if !["neg", "abs", "plain", "no-sext", "half", "whole", "matrix"].contains(&tag.as_str()) {
            let group = |letter| Accepts::LETTERS.iter().find(|entry| entry.0 == letter).map(|entry| entry.1);
            // A field for vector registers holds AGPRs as well, in an instruction that takes only those.
            let room = if offered.contains(Accepts::VGPR) && tag == "a" { Accepts::AGPR } else { offered };
            accepts = tag.chars().map(group).collect::<Option<Accepts>>()? & room;
        }
    }
    Some(accepts)
}

/// The numbers in a tag such as `sizes=1+2`; none if the operand lacks the tag.
fn tag_numbers(spec: &OperandSpec, prefix: &str) -> Option<Vec<u8>> {
    let list = spec.tags.iter().find_map(|tag| tag.strip_prefix(prefix)).unwrap_or("");
    list.split_terminator('+').map(|number| number.parse().ok()).collect()
}

fn address_parts(spec: &OperandSpec, set: Set) -> Option<AddressParts> {
    if let [node, extent, last] = tag_numbers(spec, "ray=")?[..] {
        return Some(AddressParts::Ray(node, extent, last));
    }
    if set < Set::Gfx1010 {
        return Some(AddressParts::AnyOf(tag_numbers(spec, "sizes=")?.iter().map(|words| 1 << (words - 1)).sum()));
    }
    Some(AddressParts::Texel {
        extra: ["offset", "bias", "compare"].iter().filter(|tag| spec.has_tag(tag)).count() as u8,
        gradient_bits: if spec.has_tag("gradients16") { 16 } else { 32 * u8::from(spec.has_tag("gradients")) },
        coordinates: !spec.has_tag("no-coordinates"),
        level: spec.has_tag("level"),
    })
}

/// The word by which a row can list a modifier together with its fellows.
pub fn modifier_group(name: &str) -> &str {
    match name {
        "glc" | "slc" | "dlc" | "scc" | "sc0" | "sc1" | "nt" | "th" | "scope" | "nv" => "cache",
        "idxen" | "offen" | "addr64" => "addressing",
        _ if name.starts_with("matrix_") && (name.contains("_scale") || name.ends_with("_reuse")) => "scales",
        _ => name,
    }
}

/// Adds the modifiers that the row lists or the format implies. Returns the bits that the row pins.
///
/// A row writes `gds` for one that may be given, `gds!` for one that must be, `scc?` for one that has
/// no effect, `op_sel[0,-,3]` to choose the bit of each element, and `dmask=15` or `sdst=126` for a constant that is not printed.
fn add_modifiers(shape: &mut Shape, row: &Row, format: &Format) -> Option<u128> {
    let mut pinned = 0;
    for &(name, offered) in &format.operands {
        if let (Some(rest), Operand::Value(value)) = (listing(row, name), offered) {
            pinned |= pin(shape, format, value.field.into(), rest.strip_prefix('=')?.parse().ok()?);
        }
    }
    let has_halves = format.family != "VINTERP" && values(shape).any(|value| matches!(value.half, Half::InBit(_)));
    let operand_fields = values(shape).fold(0, |mask, value| mask | value.field.mask());
    for &(name, mut modifier) in &format.modifiers {
        let implied = match name {
            // Picking halves of registers and picking halves with `op_sel` are the same bits.
            "op_sel" => has_halves && !row.has_trait("no-op_sel"),
            // SDWA has nothing to select in an instruction with no operands.
            _ => format.implied.contains(&name) && !(format.variant == Variant::Sdwa && row.operands.is_empty()),
        };
        let Some(rest) = listing(row, name).or_else(|| listing(row, modifier_group(name))).or(implied.then_some(""))
        else {
            continue;
        };
        if let Some(value) = rest.strip_prefix('=') {
            pinned |= pin(shape, format, modifier.bits, value.parse().ok()?);
            continue;
        }
        if rest == "?" {
            modifier.bits = Bit::SPARE.field().into();
        }
        let is_withheld = modifier.style == Style::Flag && modifier.presence == Presence::Required && rest != "!";
        if is_withheld || modifier.bits.mask() & operand_fields != 0 {
            continue;
        }
        if let Style::List(_) = modifier.style {
            let usual = usual_elements(row, format, &modifier);
            let (chosen, after) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).unzip();
            let elements = chosen.map_or(usual, |list| list.split(',').collect());
            modifier = list_elements(modifier, &elements, after == Some("!"))?;
        }
        shape.fixed = shape.fixed & !modifier.bits.mask() | modifier.bits.place(modifier.default.into());
        if rest == "!" {
            modifier.presence = Presence::Required;
            pinned |= pin(shape, format, modifier.bits, 1);
        }
        shape.modifiers.push(modifier);
    }
    // The low bit of the first cache control tells the two forms of a flat atomic apart.
    if shape.rules.contains(Rules::ATOMIC) && matches!(format.family, "FLAT" | "GLOBAL") {
        let first =
            shape.modifiers.iter_mut().find(|modifier| modifier_group(&modifier.keyword.to_string()) == "cache")?;
        let returns = Bit(first.bits.0[0].at);
        if shape.rules.contains(Rules::RETURNS) {
            first.presence = Presence::Required;
            shape.fixed |= returns.mask();
        }
        pinned |= returns.mask();
    }
    Some(pinned)
}

/// Fixes the value of some bits. Returns those of them that a decoder must check.
fn pin(shape: &mut Shape, format: &Format, bits: Spread, value: u32) -> u128 {
    shape.fixed = shape.fixed & !bits.mask() | bits.place(value);
    bits.mask() & !format.ignored
}

/// What follows `name` in the trait that lists it, if the row has one.
fn listing<'a>(row: &'a Row, name: &str) -> Option<&'a str> {
    let mut rests = row.traits.iter().filter_map(|word| word.strip_prefix(name));
    rests.find(|rest| rest.is_empty() || rest.starts_with(['!', '?', '[', '=']))
}

fn values(shape: &Shape) -> impl Iterator<Item = &Value> {
    shape.operands.iter().filter_map(|operand| if let Operand::Value(value) = operand { Some(value) } else { None })
}

/// The elements of a list modifier where the row does not give them: the sources, then the result.
pub fn usual_elements(row: &Row, format: &Format, modifier: &Modifier) -> Vec<&'static str> {
    let sources = row.operands.iter().filter(|spec| spec.field.starts_with("src") && spec.kind != "mask").count();
    let result =
        row.operands.first().filter(|_| modifier.bits.width() == 4).and_then(|spec| match spec.field.as_str() {
            "vdst" => Some("3"),
            "sdst" if format.variant == Variant::E64 => Some("_"),
            _ => None,
        });
    ["0", "1", "2"].into_iter().take(sources).chain(result).collect()
}

/// Gives a list modifier its elements: each is a bit of the field, `-` if it must be 0, or `_` if
/// it may be 1 to no effect. More may be written to no effect, unless a `!` closes the list.
fn list_elements(modifier: Modifier, elements: &[&str], is_closed: bool) -> Option<Modifier> {
    let mut fields = Vec::new();
    let mut refused = if is_closed { 0xf << elements.len() & 0xf } else { 0 };
    for (index, &element) in elements.iter().enumerate() {
        refused |= u8::from(element == "-") << index;
        fields.push(match element {
            "-" | "_" => Bit::NONE.field(),
            _ => *modifier.bits.0.get(element.parse::<usize>().ok()?)?,
        });
    }
    let bits = Spread::of(&fields);
    let default = Words::from_bits(modifier.bits.place(modifier.default.into())).gather(&bits) as u8;
    Some(Modifier { bits, style: Style::List(refused), default, ..modifier })
}

/// Drops the rules that cannot matter here, so that equal forms have equal shapes.
fn narrow_by_rules(shape: &mut Shape, set: Set) {
    let has_control = shape.modifiers.iter().any(|modifier| modifier.style == Style::LaneControl);
    let is_wide = shape.rules.contains(Rules::WIDE_DPP) || values(shape).any(|value| value.width == Width::Fixed(2));
    shape.rules.set(Rules::WIDE_DPP, set.aligns_vectors() && has_control && is_wide);
    // LLVM has a second space there in the sampling instructions that list their addresses.
    if let [_, Operand::ImageAddress(address), _, _] = shape.operands[..] {
        shape.rules.set(Rules::GAP, address.field_count > 1 && set < Set::Gfx1200);
    }
    // Of the long forms with DPP, LLVM gives the constant only to the comparisons that name no result.
    let names_no_result = shape.rules.contains(Rules::LONG_COMPARE) && values(shape).all(|value| !value.is_destination);
    shape.rules.set(Rules::NO_ZERO_SOURCES, shape.variant == Variant::E64Dpp && !names_no_result);
    if set < Set::Gfx1200 {
        shape.rules -= Rules::STORE | Rules::PACKED_F32;
    }
    if set >= Set::Gfx125Generic {
        shape.rules -= Rules::ONE_SCALAR;
    }
    if !set.aligns_vectors() {
        shape.rules -= Rules::EVEN_REGISTER;
    }
}
