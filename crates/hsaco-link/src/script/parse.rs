//! Reads linker scripts.

use hsaco_io::text::printable;
use wildmatch::WildMatch;

use super::expression::{OPERATORS, Operator};
use super::{Assignment, Command, Description, Expression, Pattern, Script, Sorting, Statement};
use crate::parse_number;

/// How many operands one expression may have, which bounds its depth.
const MOST_OPERANDS: usize = 200;

type Result<T> = std::result::Result<T, String>;

pub fn parse(text: &str, script: &mut Script) -> Result<()> {
    let mut parser = Parser { rest: text, operands: 0 };
    parser.script(script).map_err(|cause| {
        let line = 1 + text[..text.len() - parser.rest.len()].matches('\n').count();
        format!("{line}: {}", printable(&cause))
    })
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    rest: &'a str,
    operands: usize,
}

/// A part of an expression that waits for an operand. A stack of these stands in for recursion.
enum Pending {
    /// A left operand, and its operator. A sign is one of these too, which binds more tightly than any other.
    Operator {
        left: Expression,
        operator: &'static Operator,
        precedence: u8,
    },
    Parenthesis,
    Absolute,
    /// `NAME(`.
    FirstArgument(&'static Operator),
    /// `NAME(FIRST,`.
    SecondArgument {
        operator: &'static Operator,
        first: Expression,
    },
    /// `CONDITION ?`.
    Then {
        condition: Expression,
    },
    /// `CONDITION ? CHOSEN :`.
    Else {
        condition: Expression,
        chosen: Expression,
    },
}

/// Applies the operators before `right` that bind at least as tightly as `least`.
fn apply_operators(pending: &mut Vec<Pending>, mut right: Expression, least: u8) -> Expression {
    while let Some(Pending::Operator { left, operator, .. }) =
        pending.pop_if(|last| matches!(last, Pending::Operator { precedence, .. } if *precedence >= least))
    {
        right = binary(operator, left, right);
    }
    right
}

fn is_in_symbol(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.$".contains(character)
}

fn is_in_pattern(character: char) -> bool {
    is_in_symbol(character) || "*?[]/\\-+~".contains(character)
}

fn is_keyword(word: &str) -> bool {
    word.len() > 1 && word != "COMMON" && word.chars().all(|it| it.is_ascii_uppercase() || it == '_')
}

fn binary(operator: &'static Operator, left: Expression, right: Expression) -> Expression {
    Expression::Binary(operator, Box::new([left, right]))
}

fn operator(name: &str) -> Result<&'static Operator> {
    OPERATORS.iter().find(|operator| operator.name == name).ok_or_else(|| unsupported(name))
}

fn unsupported(word: &str) -> String {
    format!("'{word}' is not supported in scripts")
}

impl<'a> Parser<'a> {
    /// What follows blanks and comments.
    fn next(&mut self) -> &'a str {
        loop {
            self.rest = self.rest.trim_start();
            let end = if self.rest.starts_with("/*") { "*/" } else { "\n" };
            if end == "\n" && !self.rest.starts_with('#') {
                return self.rest;
            }
            self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.next().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expected<T>(&mut self, what: &str) -> Result<T> {
        match self.next().split_whitespace().next() {
            Some(found) if is_keyword(found.trim_end_matches(|it| !is_in_symbol(it))) => Err(unsupported(found)),
            Some(found) => Err(format!("expected {what}, but found '{found}'")),
            None => Err(format!("expected {what}, but the script ends")),
        }
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("'{token}'")) }
    }

    fn word(&mut self, belongs: fn(char) -> bool) -> Result<&'a str> {
        let text = self.next();
        let (word, rest) = match text.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').ok_or("a quote is not closed")?,
            None => text.split_at(text.find(|character| !belongs(character)).unwrap_or(text.len())),
        };
        self.rest = rest;
        if word.is_empty() { self.expected("a name") } else { Ok(word) }
    }

    /// Takes a keyword, and the parenthesis after it.
    fn eat_call(&mut self, keyword: &str) -> bool {
        let mut ahead = *self;
        let is_there = ahead.eat(keyword) && ahead.eat("(");
        if is_there {
            *self = ahead;
        }
        is_there
    }

    /// Reads something, and the parenthesis that closes it.
    fn closed<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = read(self)?;
        self.expect(")").map(|()| value)
    }

    fn script(&mut self, script: &mut Script) -> Result<()> {
        let mut is_in_sections = false;
        while !self.next().is_empty() || is_in_sections {
            if self.eat(";") {
                continue;
            } else if is_in_sections && self.eat("}") {
                is_in_sections = false;
            } else if self.eat_call("ENTRY") {
                script.entry = Some(self.closed(|it| it.word(is_in_symbol))?.into());
            } else if let Some(assignment) = self.assignment()? {
                script.statements.push(Statement::Assign(assignment));
            } else if is_in_sections {
                script.statements.push(Statement::Section(self.description()?));
            } else if self.eat("SECTIONS") {
                self.expect("{")?;
                (is_in_sections, script.places_sections) = (true, true);
            } else {
                return Err(unsupported(self.word(is_in_pattern)?));
            }
        }
        Ok(())
    }

    fn assignment(&mut self) -> Result<Option<Assignment>> {
        for (keyword, is_optional, is_hidden) in
            [("PROVIDE_HIDDEN", true, true), ("PROVIDE", true, false), ("HIDDEN", false, true)]
        {
            if self.eat_call(keyword) {
                let name = self.word(is_in_symbol)?.into();
                self.expect("=")?;
                return Ok(Some(Assignment { name, value: self.closed(Self::expression)?, is_optional, is_hidden }));
            }
        }
        let mut ahead = *self;
        let Ok(name) = ahead.word(is_in_symbol) else { return Ok(None) };
        let compound = OPERATORS.iter().find(|it| it.precedence != 0 && ahead.eat(&format!("{}=", it.name)));
        if compound.is_none() && !ahead.eat("=") {
            return Ok(None);
        }
        *self = ahead;
        let mut value = self.expression()?;
        if let Some(operator) = compound {
            value =
                binary(operator, if name == "." { Expression::Here } else { Expression::Symbol(name.into()) }, value);
        }
        self.expect(";")?;
        Ok(Some(Assignment { name: name.into(), value, is_optional: false, is_hidden: false }))
    }

    fn description(&mut self) -> Result<Description> {
        let mut section = Description { name: self.word(is_in_pattern)?.into(), ..Description::default() };
        if is_keyword(&section.name) && self.next().starts_with('(') {
            return Err(unsupported(&section.name));
        }
        if !self.next().starts_with(':') && !self.next().starts_with("(NOLOAD)") {
            section.address = Some(self.expression()?);
        }
        section.is_without_contents = self.eat("(NOLOAD)");
        self.expect(":")?;
        if self.eat_call("ALIGN") {
            section.align = Some(self.closed(Self::expression)?);
        }
        self.expect("{")?;
        while !self.eat("}") {
            if let Some(assignment) = self.assignment()? {
                section.commands.push(Command::Assign(assignment));
            } else if self.eat_call("KEEP") {
                section.commands.push(Command::Take(Pattern { is_kept: true, ..self.closed(Self::pattern)? }));
            } else if !self.eat(";") {
                section.commands.push(Command::Take(self.pattern()?));
            }
        }
        if self.next().starts_with(['>', ':', '=']) {
            return Err("memory regions, segment lists and fill values are not supported in scripts".into());
        }
        Ok(section)
    }

    fn glob(&mut self) -> Result<WildMatch> {
        match self.word(is_in_pattern)? {
            word if is_keyword(word) || word.contains('[') => Err(unsupported(word)),
            word => Ok(WildMatch::new(word)),
        }
    }

    fn pattern(&mut self) -> Result<Pattern> {
        const SORTINGS: [(&str, Sorting); 4] = [
            ("SORT", Sorting::Name),
            ("SORT_BY_NAME", Sorting::Name),
            ("SORT_BY_ALIGNMENT", Sorting::Alignment),
            ("SORT_BY_INIT_PRIORITY", Sorting::Priority),
        ];
        let (file, mut sections) = (self.glob()?, Vec::new());
        if !self.eat("(") {
            return Ok(Pattern { file, sections: vec![WildMatch::new("*")], is_kept: false, sorting: Sorting::None });
        }
        let sorting = SORTINGS.iter().find(|(keyword, _)| self.eat_call(keyword)).map(|&(_, sorting)| sorting);
        while !self.eat(")") {
            sections.push(self.glob()?);
        }
        if sorting.is_some() {
            self.expect(")")?;
        }
        Ok(Pattern { file, sections, is_kept: false, sorting: sorting.unwrap_or(Sorting::None) })
    }

    fn expression(&mut self) -> Result<Expression> {
        self.operands = 0;
        let mut pending = Vec::new();
        let mut value = self.next_operand(&mut pending)?;
        loop {
            let text = self.next();
            let waiting = if let Some(operator) = OPERATORS.iter().find(|operator| text.starts_with(operator.name))
                && operator.precedence > 0
            {
                self.eat(operator.name);
                let left = apply_operators(&mut pending, value, operator.precedence);
                Pending::Operator { left, operator, precedence: operator.precedence }
            } else {
                value = apply_operators(&mut pending, value, 0);
                if self.eat("?") {
                    Pending::Then { condition: value }
                } else {
                    let Some(innermost) = pending.pop() else { return Ok(value) };
                    value = self.resume(innermost, value, &mut pending)?;
                    continue;
                }
            };
            pending.push(waiting);
            value = self.next_operand(&mut pending)?;
        }
    }

    /// Hands a whole expression to what waited for it. The result is the operand to go on from.
    fn resume(&mut self, waiting: Pending, value: Expression, pending: &mut Vec<Pending>) -> Result<Expression> {
        let enclosed = match waiting {
            Pending::Operator { left, operator, .. } => return Ok(binary(operator, left, value)),
            Pending::Then { condition } => {
                self.expect(":")?;
                pending.push(Pending::Else { condition, chosen: value });
                return self.next_operand(pending);
            }
            Pending::Else { condition, chosen } => return Ok(Expression::Choice(Box::new([condition, chosen, value]))),
            Pending::FirstArgument(operator) if self.eat(",") => {
                pending.push(Pending::SecondArgument { operator, first: value });
                return self.next_operand(pending);
            }
            Pending::FirstArgument(operator) if operator.name == "ALIGN" => binary(operator, Expression::Here, value),
            Pending::FirstArgument(_) => return self.expected("','"),
            Pending::SecondArgument { operator, first } => binary(operator, first, value),
            Pending::Absolute => Expression::Absolute(Box::new(value)),
            Pending::Parenthesis => value,
        };
        self.expect(")")?;
        Ok(enclosed)
    }

    /// The next operand that holds no other. The signs, parentheses and calls before it are left pending.
    fn next_operand(&mut self, pending: &mut Vec<Pending>) -> Result<Expression> {
        const SIGNS: [(&str, u64, &str); 4] = [("-", 0, "-"), ("+", 0, "+"), ("~", u64::MAX, "^"), ("!", 0, "==")];
        loop {
            self.operands += 1;
            if self.operands > MOST_OPERANDS {
                return Err(format!("an expression has more than {MOST_OPERANDS} operands"));
            }
            if let Some(&(_, left, name)) = SIGNS.iter().find(|(sign, ..)| self.eat(sign)) {
                let left = Expression::Number(left);
                pending.push(Pending::Operator { left, operator: operator(name)?, precedence: u8::MAX });
                continue;
            }
            if self.eat("(") {
                pending.push(Pending::Parenthesis);
                continue;
            }
            let word = self.word(is_in_symbol)?;
            if word == "SIZEOF_HEADERS" || !is_keyword(word) || !self.eat("(") {
                return atom(word);
            }
            if let Some(query) = self.query(word)? {
                self.expect(")")?;
                return Ok(query);
            }
            pending.push(match word {
                "ABSOLUTE" => Pending::Absolute,
                function => Pending::FirstArgument(operator(function)?),
            });
        }
    }

    /// Reads the argument of a function that takes a name, if this is one.
    fn query(&mut self, function: &str) -> Result<Option<Expression>> {
        Ok(Some(match function {
            "ADDR" | "LOADADDR" => Expression::AddressOf(self.word(is_in_pattern)?.into()),
            "SIZEOF" => Expression::SizeOf(self.word(is_in_pattern)?.into()),
            "ALIGNOF" => Expression::AlignmentOf(self.word(is_in_pattern)?.into()),
            "CONSTANT" if self.eat("MAXPAGESIZE") => Expression::MaxPageSize,
            "CONSTANT" if self.eat("COMMONPAGESIZE") => Expression::CommonPageSize,
            _ => return Ok(None),
        }))
    }
}

fn atom(word: &str) -> Result<Expression> {
    Ok(match word {
        "." => Expression::Here,
        "SIZEOF_HEADERS" => Expression::HeadersSize,
        _ if word.starts_with(|first: char| first.is_ascii_digit()) => {
            Expression::Number(number(word).ok_or_else(|| format!("'{word}' is not a number"))?)
        }
        _ => Expression::Symbol(word.into()),
    })
}

fn number(word: &str) -> Option<u64> {
    if let Some(number) = parse_number(word) {
        return Some(number);
    }
    match word.strip_suffix(['K', 'k']) {
        Some(kibibytes) => parse_number(kibibytes)?.checked_mul(1 << 10),
        None => parse_number(word.strip_suffix(['M', 'm'])?)?.checked_mul(1 << 20),
    }
}
