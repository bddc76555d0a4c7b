//! Lets the probe ask its questions one by one, while `llvm-mc` gets them in batches.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use hsaco_table::{Format, Mode, Set, formats};

use super::facts;
use crate::llvm::{Answer, Listed, Llvm};

pub struct Oracle {
    pub set: Set,
    pub mode: Mode,
    pub llvm: Llvm,
    pub formats: Vec<Format>,
    answers: RefCell<HashMap<String, Answer>>,
    pending: RefCell<BTreeSet<String>>,
    /// How many questions have been put off so far.
    put_off: RefCell<usize>,
}

impl Oracle {
    pub fn new(set: Set, mode: Mode) -> Self {
        let llvm = Llvm { processor: set.processor().to_owned(), mode };
        Self {
            set,
            mode,
            llvm,
            formats: formats(set),
            answers: RefCell::default(),
            pending: RefCell::default(),
            put_off: 0.into(),
        }
    }

    /// What LLVM makes of a line. A new question is put off: it reads as a refusal for now.
    pub fn ask(&self, line: String) -> Answer {
        if let Some(answer) = self.answers.borrow().get(&line) {
            return answer.clone();
        }
        self.pending.borrow_mut().insert(line);
        *self.put_off.borrow_mut() += 1;
        Err(String::new())
    }

    /// Runs `study` on each item again and again, until it has had an answer to all that it asks.
    pub fn settle<T, R>(&self, items: &[T], study: impl Fn(&T) -> R) -> Vec<R> {
        let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
        loop {
            for (item, result) in items.iter().zip(&mut results).filter(|entry| entry.1.is_none()) {
                let before = *self.put_off.borrow();
                *result = Some(study(item)).filter(|_| *self.put_off.borrow() == before);
            }
            let lines: Vec<String> = self.pending.take().into_iter().collect();
            if lines.is_empty() {
                self.answers.take();
                return results.into_iter().flatten().collect();
            }
            let answers = self.llvm.assemble(&lines);
            self.answers.borrow_mut().extend(lines.into_iter().zip(answers));
        }
    }

    /// The index of an instruction's format, and its opcode there.
    pub fn classify(&self, listed: &Listed) -> Option<(usize, u16)> {
        let bits = listed.bits();
        let fitting =
            self.formats.iter().enumerate().filter(|(_, format)| usize::from(format.size) <= listed.bytes.len());
        let matching = fitting.filter_map(|(index, format)| Some((index, format, format.opcode_of(bits)?)));
        let best = matching.max_by_key(|&(index, format, _)| {
            let claim = facts::claim(format, &listed.text);
            (claim, format.identity.count_ones(), format.size, Reverse(format.opcode_range.1), Reverse(index))
        });
        best.map(|(index, _, opcode)| (index, opcode))
    }
}
