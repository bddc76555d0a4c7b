//! Which field each operand lies in, what it accepts, and how it reads constants.

use hsaco_table::*;

use super::Subject;
use crate::probe::facts;
use crate::probe::sample::Register;

/// Texts that only one syntax accepts.
const SYNTAXES: [(&str, &str); 7] = [
    ("vmcnt(0)", "waitcnt"),
    ("depctr_sa_sdst(0)", "depctr"),
    ("instid0(NO_DEP)", "delay"),
    ("sendmsg(1)", "sendmsg"),
    ("hwreg(1)", "hwreg"),
    ("gpr_idx(SRC0)", "gpr_idx"),
    ("{}", "event"),
];

/// The constants that are inline for a kind of number, and for none later in the list.
const NUMBERS: [(&[&str], Number); 8] = [
    (&["0x3ff00000"], Number::F64),
    (&["0x3ff0000000000000", "-0x4010000000000000"], Number::I64),
    (&["0x3f800000"], Number::B32),
    (&["0x3c00", "0xffff"], Number::F16),
    (&["0x3c00"], Number::PackedF16),
    (&["0x3f80", "0xffff"], Number::Bf16),
    (&["0x3f80"], Number::PackedBf16),
    (&["0x3c003c00"], Number::SplatF16),
];

fn spec(field: &str, kind: &str, tags: Vec<String>) -> OperandSpec {
    OperandSpec { field: field.to_owned(), kind: kind.to_owned(), tags }
}

impl Subject<'_> {
    pub(super) fn operands(&self) -> Result<Vec<OperandSpec>, String> {
        let mut specs: Vec<OperandSpec> = Vec::new();
        for (index, text) in self.sample.operands.iter().enumerate() {
            let is_free =
                |name: &str| specs.iter().all(|spec| spec.field != name) && facts::may_name(&self.sample.name, name);
            let mut free = self.format.operands.iter().filter(|entry| is_free(entry.0));
            let found = free.find_map(|&(name, offered)| self.operand(index, name, offered, &specs));
            specs.push(found.ok_or_else(|| format!("no field holds `{text}`"))?);
        }
        Ok(specs)
    }

    /// The description of operand `index`, if it is the one that the format calls `name`.
    fn operand(&self, index: usize, name: &str, offered: Operand, earlier: &[OperandSpec]) -> Option<OperandSpec> {
        let text = self.sample.operands[index].as_str();
        let with = |text: &str| self.ask(&self.sample.with_operand(index, text)).ok();
        let plain = |kind| spec(name, kind, Vec::new());
        let register = Register::read(text);
        match offered {
            Operand::Off | Operand::Value(Value { width: Width::BufferAddress(..), .. }) => {
                (text == "off").then(|| plain(""))
            }
            Operand::Vcc(is_read) => {
                let follows_sources = earlier.iter().any(|spec| spec.field == "src0");
                (text.starts_with("vcc") && is_read == follows_sources).then(|| plain("mask"))
            }
            Operand::Immediate(_, Syntax::Attribute | Syntax::SwappedAttribute) => {
                text.starts_with("attr").then(|| plain(""))
            }
            Operand::Immediate(_, Syntax::InterpSlot) => text.starts_with('p').then(|| plain("")),
            Operand::Immediate(field, syntax) => {
                let value = if field.width > 16 { 0x1234 } else { 6 };
                let holds =
                    register.is_none() && Words::from_bits(with(&value.to_string())?.bits()).get(field) == value;
                holds.then(|| plain(if syntax == Syntax::Count { self.syntax(index) } else { "" }))
            }
            Operand::Literal(_) => {
                let one = with("1.0").filter(|_| text.starts_with("0x") || text.starts_with("lit"))?;
                let kind = match one.bytes[self.format.size.into()..] {
                    [0, 0x3c, 0, 0] => "f16",
                    [_, _, _, _] => "f32",
                    _ => "f64",
                };
                Some(plain(kind))
            }
            Operand::ImageAddress(address) => {
                let register = register.or_else(|| Register::read(text.trim_start_matches('[').split(',').next()?))?;
                let holds =
                    register.file == 'v' && self.words().get(address.fields().next()?) == u32::from(register.first);
                holds.then(|| spec(name, "", self.address_tags(index, register)))
            }
            Operand::Value(value) => {
                let set = self.oracle.set;
                let (code, words) = match text {
                    "m0" => (set.m0(), 1),
                    "null" => (set.null()?, 1),
                    _ if register.is_none() && !text.starts_with("vcc") => (128 + text.parse::<u16>().ok()?, 1),
                    "vcc" | "vcc_lo" => (106, if text == "vcc" { 2 } else { 1 }),
                    _ => (register?.code(), register?.words),
                };
                let register = register.unwrap_or(Register { file: 's', first: 8, words, is_half: false });
                let described = || if name == "offset" { plain("") } else { self.value(index, name, value, register) };
                (value.code(&self.words()) == code).then(described)
            }
            Operand::Exported(..) | Operand::Partner(_) => None,
        }
    }

    fn syntax(&self, index: usize) -> &'static str {
        let with = |text: &str| self.ask(&self.sample.with_operand(index, text)).ok();
        let prints = |text: &str, shown: &str| {
            with(text).is_some_and(|listed| listed.text.replace(',', " ").split(' ').any(|word| word == shown))
        };
        let symbolic = SYNTAXES.iter().filter(|entry| with(entry.0).is_some()).map(|entry| entry.1).next();
        let numeric = [
            ("version", self.sample.name == "s_version"),
            ("omissible", with("0").is_some_and(|listed| listed.text == self.sample.name)),
            ("branch", prints("0x1234", "4660")),
            ("count", prints("5", "5")),
            ("pattern", with("-1").is_some()),
        ];
        symbolic.or(numeric.iter().find(|entry| entry.1).map(|entry| entry.0)).unwrap_or("unsigned")
    }

    fn address_tags(&self, index: usize, register: Register) -> Vec<String> {
        let mut tags = facts::address_tags(&self.sample.name);
        if self.oracle.set < Set::Gfx1010 {
            let fits = |words: &u8| {
                self.ask(&self.sample.with_operand(index, Register { words: *words, ..register }.text())).is_ok()
            };
            tags.push(format!(
                "sizes={}",
                (1..=16).filter(fits).map(|words| words.to_string()).collect::<Vec<_>>().join("+")
            ));
        }
        tags
    }

    fn value(&self, index: usize, name: &str, offered: Value, register: Register) -> OperandSpec {
        let text = &self.sample.operands[index];
        let is_mask = facts::is_lane_mask(&self.sample.name, self.format.family, name);
        let possible =
            possible_accepts(self.oracle.set, if is_mask { Width::LaneMask } else { Width::Fixed(register.words) });
        let offered_accepts = offered.accepts & possible;
        let mut room = offered_accepts | if register.file == 'a' { Accepts::AGPR } else { Accepts::empty() };
        room |= if name == "saddr" { possible & Accepts::NULL } else { Accepts::empty() };
        let accepts: Accepts = room.iter().filter(|&class| self.accepts(index, class, register)).collect();
        let mut tags = accepts_tags(accepts, offered_accepts);
        let flips = |bit: Bit, modifier: &str| {
            bit.exists()
                && self.flipped_by(&self.sample.with_operand(index, format!("{modifier}({text})"))) == Some(bit.mask())
        };
        let (neg, abs) = (flips(offered.neg, "neg"), flips(offered.abs, "abs"));
        let names_halves =
            self.oracle.set >= Set::Gfx1100 && offered.half != Half::Whole && accepts.contains(Accepts::VGPR);
        let below_128 = || register.words == 1 && self.ask(&self.sample.with_operand(index, "v200")).is_err();
        let is_half = names_halves && (register.is_half || (offered.half == Half::InField && below_128()));
        let number = match accepts.intersects(Accepts::CONSTANT) {
            true => self.number(index, neg),
            false => {
                if is_half {
                    Number::I16
                } else {
                    Number::B32
                }
            }
        };
        if names_halves
            && (self.oracle.mode.contains(Mode::TRUE16) || offered.half == Half::InField)
            && is_half != (number.bits() == 16)
        {
            tags.push(if is_half { "half" } else { "whole" }.into());
        }
        let signs = if neg || abs { Signs::Float } else { Signs::Plain };
        // With no constants to tell by, a half that takes signs is a float.
        let number = if signs == Signs::Float && !accepts.intersects(Accepts::CONSTANT) && is_half {
            Number::F16
        } else {
            number
        };
        let types = Number::TYPES.iter().filter(|entry| entry.1 == number);
        let &(kind, _, natural, implied) = types.min_by_key(|entry| entry.3 != signs).expect("every number has a type");
        if [offered.neg, offered.abs].map(|bit| bit.exists() && implied == Signs::Float) != [neg, abs] {
            let present = [("neg", neg), ("abs", abs), ("plain", signs == Signs::Plain)];
            tags.extend(present.iter().filter(|entry| entry.1).map(|entry| entry.0.to_owned()));
        }
        if offered.sext.exists() && !neg && !flips(offered.sext, "sext") {
            tags.push("no-sext".into());
        }
        let is_bare_tuple = kind == "b32" && (register.words > 2 || !accepts.intersects(Accepts::CONSTANT));
        let kind = match register.words {
            _ if is_mask => "mask".to_owned(),
            _ if offered.width == Width::ImageData || matches!(name, "vaddr" | "saddr") => String::new(),
            words if words == natural => kind.to_owned(),
            words if is_bare_tuple => format!("b{}", 32 * u16::from(words)),
            words => format!("{kind}[{words}]"),
        };
        spec(name, &kind, tags)
    }

    /// Whether the operand takes one class of register or constant.
    fn accepts(&self, index: usize, class: Accepts, register: Register) -> bool {
        let in_file = |register: Register, file| Register { file, ..register }.text();
        let half_or_pair = |name: &str| format!("{name}{}", if register.words == 1 { "_lo" } else { "" });
        let text = match class {
            Accepts::VGPR | Accepts::AGPR => {
                let file = if class == Accepts::VGPR { 'v' } else { 'a' };
                // Operands that share the bit which picks the file can only change together.
                return (0..1u32 << self.sample.operands.len()).filter(|subset| subset >> index & 1 == 1).any(
                    |subset| {
                        let mut changed = self.sample.with_operand(index, in_file(register, file));
                        for (_, operand) in
                            changed.operands.iter_mut().enumerate().filter(|entry| subset >> entry.0 & 1 == 1)
                        {
                            if let Some(other) =
                                Register::read(operand).filter(|other| other.file != 's' && self.oracle.set.has_agprs())
                            {
                                *operand = in_file(other, file);
                            }
                        }
                        self.ask(&changed).is_ok()
                    },
                );
            }
            Accepts::SGPR => in_file(Register { first: 80, ..register }, 's'),
            Accepts::VCC => half_or_pair("vcc"),
            Accepts::EXEC => half_or_pair("exec"),
            Accepts::M0 => "m0".into(),
            // As an address, `null` has the bits of another form.
            Accepts::NULL => return self.oracle.ask(self.sample.with_operand(index, "null").line()).is_ok(),
            Accepts::STATUS => "src_scc".into(),
            Accepts::LDS => "src_lds_direct".into(),
            Accepts::INLINE => "1".into(),
            _ => "0x1234".into(),
        };
        // These refusals are about the whole instruction; the operand itself was accepted.
        let is_about_others =
            |error: String| ["constant bus", "literal operand", "op_sel"].iter().any(|cause| error.contains(cause));
        self.ask(&self.sample.with_operand(index, text)).map_or_else(is_about_others, |_| true)
    }

    fn number(&self, index: usize, is_float: bool) -> Number {
        let is_inline = |text: &&str| {
            let printed = |listed: &crate::llvm::Listed| listed.text.contains("1.0") || listed.text.contains("-1");
            self.ask(&self.sample.with_operand(index, *text))
                .is_ok_and(|listed| listed.bytes.len() == self.listed.bytes.len() && printed(&listed))
        };
        let verdicts =
            NUMBERS.map(|(texts, number)| (texts.iter().filter(|text| is_inline(text)).count() == texts.len(), number));
        let one_is_literal = self
            .ask(&self.sample.with_operand(index, "1"))
            .is_ok_and(|listed| listed.bytes.len() > self.listed.bytes.len());
        match verdicts.iter().find(|entry| entry.0).map(|entry| entry.1) {
            _ if one_is_literal => Number::LiteralF16,
            Some(Number::I64) if is_float => Number::F64,
            // These processors have no inline constants for half floats.
            None if is_float && self.oracle.set < Set::Gfx801 => Number::F16,
            found => found.unwrap_or(Number::I16),
        }
    }
}

/// The tags that narrow what a format offers to what was seen.
fn accepts_tags(seen: Accepts, offered: Accepts) -> Vec<String> {
    let telling = seen & (Accepts::VECTOR | Accepts::SGPR | Accepts::CONSTANT);
    let groups = || {
        Accepts::LETTERS.into_iter().filter(|entry| entry.1.intersects(if telling.is_empty() { seen } else { telling }))
    };
    let lettered = groups().map(|entry| entry.1).collect::<Accepts>() & (offered | seen & Accepts::AGPR);
    let letters = (lettered != offered).then(|| groups().map(|entry| entry.0).collect());
    let signed =
        |sign, classes: Accepts| classes.iter_names().map(move |entry| format!("{sign}{}", entry.0.to_lowercase()));
    letters.into_iter().chain(signed('+', seen - lettered)).chain(signed('-', lettered - seen)).collect()
}
