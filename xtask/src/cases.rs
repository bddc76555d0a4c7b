//! Instructions to try: random bits and altered text for every form in the table.

use std::collections::HashSet;

use fastrand::Rng;
use hsaco_isa::Isa;
use hsaco_table::*;

/// Scalar operand codes at the edges of their ranges, and those that have names.
const SCALAR_CODES: &[u16] = &[
    0, 1, 4, 100, 101, 102, 103, 104, 105, 106, 106, 107, 108, 110, 112, 116, 120, 123, 124, 125, 126, 127, 128, 129,
    192, 193, 208, 230, 231, 235, 238, 239, 240, 242, 247, 248, 251, 252, 253, 254, 255, 255, 255,
];

const LITERALS: &[u32] =
    &[0, 1, 65, 0x3c00, 0x3f80, 0xffff, 0xfe0b, 0x3c00_3c00, 0x3f80_0000, 0x3ff0_0000, 0xaf12_3456, 0xffff_fff0];

/// Texts to put in place of an operand.
const OPERANDS: &str = "v1 v2 v200 v255 v1.l v2.h v200.l a2 s2 s3 s[4:5] s[8:11] v[2:3] v[3:4] v[4:7] a[2:3] a[4:7] ttmp1 vcc vcc_lo \
    vcc_hi exec exec_lo exec_hi m0 null off src_scc src_shared_base lds_direct flat_scratch 0 1 -1 -17 65 0x3c00 0xffff 0x12345 \
    0xffffffff 0x3f800000 0x123456789 1.0 -4.0 0.1 0.15915494 1e10 -v2 |v2| -|s2| neg(1) abs(0.5) -|0x1234| sext(v2) sext(-1)";

/// Texts to add after the operands.
const MODIFIERS: &str = "clamp mul:2 div:2 glc slc dlc scc sc0 sc1 nt nv gds lds tfe lwe d16 a16 r128 da unorm offen idxen addr64 \
    offset:0 offset:-1 offset:2048 offset:4096 offset:65536 offset0:255 offset1:256 op_sel:[1,0] op_sel:[0,0,1] op_sel:[0,0,0,1] \
    op_sel_hi:[0,1,0] neg_lo:[1,0,0] neg_hi:[0,0,1] row_shl:1 row_share:2 row_newbcast:1 fi:1 bound_ctrl:0 dst_sel:WORD_1 \
    src1_sel:BYTE_0 byte_sel:1 scale_offset scope:SCOPE_SYS th:TH_LOAD_NT th:TH_STORE_NT th:TH_ATOMIC_RETURN cbsz:2 blgp:4 high";

pub struct Cases {
    forms: Vec<Expanded>,
    formats: Vec<Format>,
    rng: Rng,
}

fn pick<'a, T>(rng: &mut Rng, items: &'a [T]) -> &'a T {
    &items[rng.usize(..items.len())]
}

pub fn text_of(isa: &Isa, instruction: &hsaco_isa::Instruction) -> String {
    let mut text = Vec::new();
    isa.print(instruction, &mut text, &|_, _| {});
    String::from_utf8_lossy(&text).into_owned()
}

pub fn bytes_of(words: &Words) -> Vec<u8> {
    words.0[..5].iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl Cases {
    pub fn new(rows: &[Row], set: Set, mode: Mode, seed: u64) -> Self {
        let formats = formats(set);
        let forms = expand_all(&rows.iter().collect::<Vec<_>>(), &formats, set, mode).unwrap_or_default();
        Self { forms: forms.into_iter().map(|form| form.2).collect(), formats, rng: Rng::with_seed(seed) }
    }

    /// One ordinary line for each form.
    pub fn plain_lines(&self, isa: &Isa) -> Vec<String> {
        let line = |form| isa.decode(&plain_instance(form)).map(|instruction| text_of(isa, &instruction));
        self.forms.iter().filter_map(line).collect()
    }

    /// For one form of each shape, an ordinary instance, and that with each bit in no operand or modifier flipped.
    ///
    /// Other assemblers than LLVM's set such bits in shipped code.
    pub fn with_spare_bits(&self) -> (Vec<Vec<u8>>, Vec<Vec<u8>>) {
        let mut seen = HashSet::new();
        let mut cases = (Vec::new(), Vec::new());
        for form in &self.forms {
            let Shape { size, checked, fixed, operands, modifiers, .. } = &form.shape;
            let masks = operands.iter().map(Operand::mask).chain(modifiers.iter().map(|modifier| modifier.bits.mask()));
            let used = masks.fold(0, |used, mask| used | mask);
            if seen.insert((checked, fixed, used)) {
                cases.extend((0..8 * usize::from(*size).min(16)).filter(|bit| used >> bit & 1 == 0).map(|bit| {
                    let mut flipped = plain_instance(form);
                    flipped[bit / 8] ^= 1 << (bit % 8);
                    (plain_instance(form), flipped)
                }));
            }
        }
        cases
    }

    /// An instance for each 16-bit integer source, with a float in it. LLVM shows these in two ways.
    pub fn with_floats_as_halves(&self) -> Vec<Vec<u8>> {
        const INLINE_ONE: u16 = 242;
        let mut cases = Vec::new();
        for form in &self.forms {
            for operand in &form.shape.operands {
                if let Operand::Value(value) = operand
                    && value.number == Number::I16
                    && value.accepts.contains(Accepts::INLINE)
                {
                    let mut words = plain_words(form);
                    value.set_code(&mut words, INLINE_ONE);
                    cases.push(bytes_of(&words));
                }
            }
        }
        cases
    }

    /// Twenty bytes for each form with random operands, and a few for each format with any opcode.
    pub fn random_bytes(&mut self) -> Vec<Vec<u8>> {
        let rng = &mut self.rng;
        let mut cases: Vec<_> =
            self.forms.iter().map(|form| random_instance(rng, form.shape.fixed | form.opcode, &form.shape)).collect();
        for format in &self.formats {
            for _ in 0..format.opcode_range.1 / 8 {
                let fixed = format.fixed | format.opcode_bits(rng.u16(..format.opcode_range.1));
                let operands = format.operands.iter().map(|entry| entry.1).filter(|_| rng.bool()).collect();
                let shape = Shape {
                    size: format.size,
                    checked: 0,
                    essential: 0,
                    loose: 0,
                    fixed,
                    zero_sources: 0,
                    variant: format.variant,
                    rules: format.rules,
                    operands,
                    modifiers: Vec::new(),
                };
                cases.push(random_instance(rng, fixed, &shape));
            }
        }
        cases
    }

    /// A line with one thing changed, which may or may not be legal.
    pub fn altered(&mut self, line: &str) -> String {
        let rng = &mut self.rng;
        let mut words: Vec<&str> = line.split(' ').filter(|word| !word.is_empty()).collect();
        let (at, replacement) = (rng.usize(..words.len()), *pick(rng, &OPERANDS.split(' ').collect::<Vec<_>>()));
        let replacement = format!("{replacement}{}", if words[at].ends_with(',') { "," } else { "" });
        match rng.u8(..8) {
            _ if at == 0 => words[0] = crate::probe::split_suffix(words[0]).0,
            0 => drop(words.remove(at)),
            1 | 2 => {
                words.insert(rng.usize(at..words.len()) + 1, *pick(rng, &MODIFIERS.split(' ').collect::<Vec<_>>()))
            }
            _ => words[at] = &replacement,
        }
        words.join(" ")
    }
}

fn plain_instance(form: &Expanded) -> Vec<u8> {
    bytes_of(&plain_words(form))
}

fn plain_words(form: &Expanded) -> Words {
    let mut words = Words::from_bits(form.shape.fixed | form.opcode);
    for (operand, place) in form.shape.operands.iter().zip(0..) {
        if let Operand::Value(value) = operand {
            let vector = 256 + 32 * (place % 4) + place / 4 * 6;
            value.set_code(
                &mut words,
                if value.accepts.intersects(Accepts::VECTOR) { vector } else { 16 * (place % 5) },
            );
        }
    }
    let masks = form.shape.modifiers.iter().filter(|modifier| modifier.keyword.as_bytes() == b"dmask");
    masks.for_each(|dmask| words.set(dmask.bits.0[0], if form.shape.rules.contains(Rules::COMPARES) { 3 } else { 1 }));
    words
}

fn random_instance(rng: &mut Rng, fixed: u128, shape: &Shape) -> Vec<u8> {
    let mut words = Words::from_bits(fixed);
    words.0[usize::from(shape.size / 4)..5].fill_with(|| *pick(rng, LITERALS));
    for operand in &shape.operands {
        match operand {
            Operand::Value(value) => random_value(rng, value, &mut words),
            Operand::Immediate(field, _) => words.set(*field, rng.u32(..) >> rng.u32(..32)),
            Operand::ImageAddress(address) => address.fields().for_each(|field| words.set(field, rng.u32(..))),
            other => words = Words::from_bits(words.bits() ^ (other.mask() & rng.u128(..))),
        }
    }
    for modifier in &shape.modifiers {
        let value = match modifier.style {
            Style::LaneControl => rng.u32(..0x170) | if rng.bool() { 0x100 } else { 0 },
            Style::FetchInactive => rng.u32(1..3),
            Style::Named(names) if rng.bool() => rng.u32(..names.names().len() as u32),
            Style::Named(_) => continue,
            _ if rng.u8(..3) == 0 || modifier.style == Style::Hex => rng.u32(..),
            _ => continue,
        };
        modifier.bits.split(value).for_each(|(field, part)| words.set(field, part));
    }
    if rng.u8(..4) == 0 {
        let bit = rng.u8(..8 * shape.size);
        words.set(Bit(bit).field(), (!words.has(Bit(bit))).into());
    }
    bytes_of(&words)
}

fn random_value(rng: &mut Rng, value: &Value, words: &mut Words) {
    let is_vector = match value.coding {
        Coding::Vector | Coding::OppositeParity(_) => true,
        _ => {
            value.accepts.intersects(Accepts::VECTOR)
                && rng.u8(..if value.accepts.contains(Accepts::SGPR) { 2 } else { 12 }) > 0
        }
    };
    let code = match rng.u8(..4) {
        0 if is_vector => 256 + rng.u16(..256),
        _ if is_vector => 256 + 2 * rng.u16(..48),
        0 | 1 => *pick(rng, SCALAR_CODES),
        _ => 4 * rng.u16(..24),
    };
    value.set_code(words, code);
    let half = if let Half::InBit(bit) = value.half { bit } else { Bit::NONE };
    for bit in [value.neg, value.abs, value.sext, value.acc, half] {
        words.set(bit.field(), (rng.u8(..4) == 0).into());
    }
}
