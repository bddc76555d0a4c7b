//! Reads linker scripts.

use wildmatch::WildMatch;

use super::expression::{OPERATORS, Operator};
use super::{Assignment, Command, Description, Expression, Pattern, Script, Sorting, Statement};
use crate::link::parse_number;
use hsaco_io::text::printable;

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
                return Ok(Some(Assignment { name, value: self.closed(Self::whole)?, is_optional, is_hidden }));
            }
        }
        let mut ahead = *self;
        let Ok(name) = ahead.word(is_in_symbol) else { return Ok(None) };
        let compound = OPERATORS.iter().find(|it| it.precedence != 0 && ahead.eat(&format!("{}=", it.name)));
        if compound.is_none() && !ahead.eat("=") {
            return Ok(None);
        }
        *self = ahead;
        let mut value = self.whole()?;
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
            section.address = Some(self.whole()?);
        }
        section.is_without_contents = self.eat("(NOLOAD)");
        self.expect(":")?;
        if self.eat_call("ALIGN") {
            section.align = Some(self.closed(Self::whole)?);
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

    /// An expression that is not inside another.
    fn whole(&mut self) -> Result<Expression> {
        self.operands = 0;
        self.expression()
    }

    fn expression(&mut self) -> Result<Expression> {
        let condition = self.operation(1)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let chosen = self.expression()?;
        self.expect(":")?;
        Ok(Expression::Choice(Box::new([condition, chosen, self.expression()?])))
    }

    /// Operands joined by operators that bind at least this tightly.
    fn operation(&mut self, precedence: u8) -> Result<Expression> {
        let mut left = self.operand()?;
        while let Some(operator) = OPERATORS.iter().find(|operator| self.next().starts_with(operator.name))
            && operator.precedence >= precedence
        {
            self.eat(operator.name);
            left = binary(operator, left, self.operation(operator.precedence + 1)?);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expression> {
        self.operands += 1;
        if self.operands > MOST_OPERANDS {
            return Err(format!("an expression has more than {MOST_OPERANDS} operands"));
        }
        for (sign, name, left) in [("-", "-", 0), ("+", "+", 0), ("~", "^", u64::MAX), ("!", "==", 0)] {
            if self.eat(sign) {
                return Ok(binary(operator(name)?, Expression::Number(left), self.operand()?));
            }
        }
        if self.eat("(") {
            return self.closed(Self::expression);
        }
        match self.word(is_in_symbol)? {
            "." => Ok(Expression::Here),
            "SIZEOF_HEADERS" => Ok(Expression::HeadersSize),
            word if word.starts_with(|it: char| it.is_ascii_digit()) => number(word).map(Expression::Number),
            word if is_keyword(word) && self.eat("(") => self.closed(|it| it.call(word)),
            word => Ok(Expression::Symbol(word.into())),
        }
    }

    fn call(&mut self, function: &str) -> Result<Expression> {
        Ok(match function {
            "ADDR" | "LOADADDR" => Expression::AddressOf(self.word(is_in_pattern)?.into()),
            "SIZEOF" => Expression::SizeOf(self.word(is_in_pattern)?.into()),
            "ALIGNOF" => Expression::AlignmentOf(self.word(is_in_pattern)?.into()),
            "ABSOLUTE" => Expression::Absolute(Box::new(self.expression()?)),
            "CONSTANT" if self.eat("MAXPAGESIZE") => Expression::MaxPageSize,
            "CONSTANT" if self.eat("COMMONPAGESIZE") => Expression::CommonPageSize,
            _ => match (operator(function)?, self.expression()?) {
                (operator, first) if self.eat(",") => binary(operator, first, self.expression()?),
                (operator, only) if function == "ALIGN" => binary(operator, Expression::Here, only),
                _ => return self.expected("','"),
            },
        })
    }
}

fn number(word: &str) -> Result<u64> {
    let scaled = |suffixes: [char; 2], scale: u64| parse_number(word.strip_suffix(suffixes)?)?.checked_mul(scale);
    let value = parse_number(word).or(scaled(['K', 'k'], 1 << 10)).or(scaled(['M', 'm'], 1 << 20));
    value.ok_or_else(|| format!("'{word}' is not a number"))
}
