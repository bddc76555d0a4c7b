//! Symbols, each name stored once.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut, Range};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use object::elf;

use super::expression::Expr;
use super::unit::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolId(u32);

impl SymbolId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Definition {
    Undefined,
    Label(Position),
    Variable(Expr),
    /// Room that the linker finds: in memory, or in LDS.
    Common {
        size: u64,
        align: u32,
        lds: bool,
    },
    /// Another name for a symbol, which is weak if it is used by no other.
    WeakReference(SymbolId),
}

#[derive(Clone, Debug)]
pub struct Symbol {
    name: Range<usize>,
    pub definition: Definition,
    pub size: Option<Expr>,
    /// Its rank in the symbol table, which is that of its first use. It is 0 until then.
    pub rank: u32,
    /// `None` unless the source sets it.
    pub binding: Option<u8>,
    pub kind: u8,
    pub visibility: u8,
    /// Left out of the symbol table, unless a relocation needs it.
    pub temporary: bool,
    pub redefinable: bool,
    /// Whether an expression that is yet to be worked out names it.
    pub referenced: bool,
}

impl Symbol {
    /// Whether, once it is defined, the linker cannot put another in its place.
    pub fn is_local(&self) -> bool {
        self.binding.is_none_or(|binding| binding == elf::STB_LOCAL) && self.kind != elf::STT_GNU_IFUNC
    }
}

#[derive(Default)]
pub struct Symbols {
    symbols: Vec<Symbol>,
    names: Vec<u8>,
    /// Each entry has its hash, so that growing reads no names.
    by_name: HashTable<(SymbolId, u32)>,
    hasher: RandomState,
    ranks: u32,
}

/// The table takes its tags from the top bits of a hash, and its buckets from the bottom ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash) * 0x1_0000_0001
}

impl Symbols {
    pub fn name(&self, id: SymbolId) -> &[u8] {
        &self.names[self[id].name.clone()]
    }

    pub fn len(&self) -> usize {
        self.symbols.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = SymbolId> + use<> {
        (0..self.symbols.len() as u32).map(SymbolId)
    }

    pub fn find(&self, name: &[u8]) -> Option<SymbolId> {
        let hash = self.hasher.hash_one(name) as u32;
        self.by_name.find(widen(hash), |&(id, _)| self.name(id) == name).map(|&(id, _)| id)
    }

    /// The symbol with this name, made if it is new.
    pub fn named(&mut self, name: &[u8]) -> SymbolId {
        let hash = self.hasher.hash_one(name) as u32;
        let has_name = |&(id, _): &(SymbolId, u32)| self.names[self.symbols[id.index()].name.clone()] == *name;
        match self.by_name.entry(widen(hash), has_name, |&(_, hash)| widen(hash)) {
            Entry::Occupied(entry) => entry.get().0,
            Entry::Vacant(entry) => {
                entry.insert((SymbolId(self.symbols.len() as u32), hash));
                self.add(name, name.starts_with(b".L"))
            }
        }
    }

    /// A new symbol that no name leads to.
    pub fn add(&mut self, name: &[u8], temporary: bool) -> SymbolId {
        self.names.extend_from_slice(name);
        self.symbols.push(Symbol {
            name: self.names.len() - name.len()..self.names.len(),
            definition: Definition::Undefined,
            size: None,
            rank: 0,
            binding: None,
            kind: elf::STT_NOTYPE,
            visibility: elf::STV_DEFAULT,
            temporary,
            redefinable: false,
            referenced: false,
        });
        SymbolId(self.symbols.len() as u32 - 1)
    }

    /// Gives a symbol its rank, if it has none.
    pub fn mention(&mut self, id: SymbolId) -> &mut Symbol {
        let symbol = &mut self.symbols[id.index()];
        if symbol.rank == 0 {
            self.ranks += 1;
            symbol.rank = self.ranks;
        }
        symbol
    }

    /// A rank that comes before those of all later mentions.
    pub fn next_rank(&mut self) -> u32 {
        self.ranks += 1;
        self.ranks
    }

    /// Frees a variable's name for a new value. Expressions that name it keep the old one.
    pub fn renew(&mut self, old: SymbolId) -> SymbolId {
        let fresh = Symbol { definition: Definition::Undefined, rank: 0, referenced: false, ..self[old].clone() };
        if !self[old].referenced {
            self[old] = fresh;
            return old;
        }
        let new = SymbolId(self.symbols.len() as u32);
        self.symbols.push(fresh);
        self[old].temporary = true;
        self[old].binding = None;
        let hash = self.hasher.hash_one(self.name(old)) as u32;
        if let Some(entry) = self.by_name.find_mut(widen(hash), |&(id, _)| id == old) {
            entry.0 = new;
        }
        new
    }
}

impl Index<SymbolId> for Symbols {
    type Output = Symbol;

    #[inline]
    fn index(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.index()]
    }
}

impl IndexMut<SymbolId> for Symbols {
    #[inline]
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.symbols[id.index()]
    }
}
