//! The tables for the loader, as far as they do not depend on addresses.

use hsaco_elf::{Encoding, Writer};
use object::elf::*;

use super::outline::{Outline, Table};
use super::program::{Program, SymbolId};
use super::scan::{Binding, Needs};
use super::symbol_table::SymbolTable;
use super::{Options, Product, Symbolic};

/// How far a hash is shifted for its second bit in the Bloom filter.
const BLOOM_SHIFT: u32 = 26;
const BLOOM_BITS_PER_SYMBOL: usize = 12;
const SYMBOLS_PER_BUCKET: usize = 4;

#[derive(Default)]
pub struct DynamicTables {
    /// The entries of `.dynsym` after the null one, each with the offset of its name.
    pub symbols: Vec<(SymbolId, u32)>,
    pub names: Vec<u8>,
    pub gnu_hash: Vec<u8>,
    pub hash: Vec<u8>,
    pub tags: Vec<(u32, Value)>,
}

/// What follows a tag in `.dynamic`.
#[derive(Clone, Copy)]
pub enum Value {
    Number(u64),
    AddressOfTable(Table),
    AddressOfSection(usize),
    SizeOfSection(usize),
    AddressOfSymbol(SymbolId),
}

pub fn plan(
    program: &Program,
    needs: &Needs,
    outline: &Outline,
    symbols: &SymbolTable,
    options: &Options,
) -> DynamicTables {
    let mut tables = DynamicTables { names: vec![0], ..DynamicTables::default() };
    if !program.has_dynamic_tables(options) {
        return tables;
    }
    for &id in symbols.globals.iter().filter(|&&id| program.is_dynamic(&program.symbols[id], options)) {
        let name = tables.add_name(program.symbols[id].name);
        tables.symbols.push((id, name));
    }
    if options.gnu_hash {
        tables.gnu_hash = sort_and_hash(&mut tables.symbols, program);
    }
    if options.sysv_hash {
        tables.hash = sysv_hash(&tables.symbols, program);
    }
    let libraries = program.libraries.iter().filter(|library| library.is_needed).map(|it| (DT_NEEDED, it.name));
    for (tag, name) in libraries.chain(options.soname.iter().map(|name| (DT_SONAME, name.as_bytes()))) {
        let offset = tables.add_name(name);
        tables.tags.push((tag, Value::Number(offset.into())));
    }
    tables.add_tags(program, needs, outline, options);
    tables
}

impl DynamicTables {
    fn add_name(&mut self, name: &[u8]) -> u32 {
        let offset = self.names.len() as u32;
        self.names.extend_from_slice(name);
        self.names.push(0);
        offset
    }

    fn add_tags(&mut self, program: &Program, needs: &Needs, outline: &Outline, options: &Options) {
        let (now, text) = (options.bind_now, options.text_relocations);
        let flags = flags_that_hold(&[
            (options.symbolic == Symbolic::TOTAL, DF_SYMBOLIC),
            (now, DF_BIND_NOW),
            (text, DF_TEXTREL),
        ]);
        let more_flags = flags_that_hold(&[(now, DF_1_NOW), (options.product == Product::Pie, DF_1_PIE)]);
        let relocations = needs.dynamic.len() as u64;
        let relative = needs.dynamic.iter().filter(|relocation| relocation.binding == Binding::Relative).count() as u64;
        let tags = [
            (flags != 0, DT_FLAGS, Value::Number(flags)),
            (more_flags != 0, DT_FLAGS_1, Value::Number(more_flags)),
            (options.product != Product::Shared, DT_DEBUG, Value::Number(0)),
            (relocations != 0, DT_RELA, Value::AddressOfTable(Table::DynamicRelocations)),
            (relocations != 0, DT_RELASZ, Value::Number(24 * relocations)),
            (relocations != 0, DT_RELAENT, Value::Number(24)),
            (relative != 0, DT_RELACOUNT, Value::Number(relative)),
            (true, DT_SYMTAB, Value::AddressOfTable(Table::DynamicSymbols)),
            (true, DT_SYMENT, Value::Number(24)),
            (true, DT_STRTAB, Value::AddressOfTable(Table::DynamicNames)),
            (true, DT_STRSZ, Value::Number(self.names.len() as u64)),
            (text, DT_TEXTREL, Value::Number(0)),
            (options.gnu_hash, DT_GNU_HASH, Value::AddressOfTable(Table::GnuHash)),
            (options.sysv_hash, DT_HASH, Value::AddressOfTable(Table::Hash)),
        ];
        self.tags.extend(tags.into_iter().filter_map(|(applies, tag, value)| applies.then_some((tag, value))));
        for (name, start, size) in [
            (".preinit_array", DT_PREINIT_ARRAY, DT_PREINIT_ARRAYSZ),
            (".init_array", DT_INIT_ARRAY, DT_INIT_ARRAYSZ),
            (".fini_array", DT_FINI_ARRAY, DT_FINI_ARRAYSZ),
        ] {
            if let Some(section) = outline.named(name.as_bytes()) {
                self.tags.extend([(start, Value::AddressOfSection(section)), (size, Value::SizeOfSection(section))]);
            }
        }
        for (name, tag) in [("_init", DT_INIT), ("_fini", DT_FINI)] {
            let defined = program.global(name).filter(|&id| program.symbols[id].is_defined());
            self.tags.extend(defined.map(|id| (tag, Value::AddressOfSymbol(id))));
        }
        self.tags.push((DT_NULL, Value::Number(0)));
    }
}

/// Makes `.gnu.hash`, which needs the undefined symbols first and the others by bucket.
fn sort_and_hash(symbols: &mut Vec<(SymbolId, u32)>, program: &Program) -> Vec<u8> {
    let defined = symbols.extract_if(.., |(id, _)| program.symbols[*id].is_defined());
    let mut hashed: Vec<_> = defined.map(|entry| (gnu_hash(program.symbols[entry.0].name), entry)).collect();
    let bucket_count = (hashed.len() / SYMBOLS_PER_BUCKET).max(1);
    let bucket_of = |hash: u32| hash as usize % bucket_count;
    hashed.sort_by_key(|&(hash, _)| bucket_of(hash));

    let first = symbols.len() as u32 + 1;
    let mut filter = vec![0u64; (hashed.len() * BLOOM_BITS_PER_SYMBOL / 64 + 1).next_power_of_two()];
    let (mut buckets, mut chains) = (vec![0; bucket_count], Vec::with_capacity(hashed.len()));
    for bucket in hashed.chunk_by(|left, right| bucket_of(left.0) == bucket_of(right.0)) {
        buckets[bucket_of(bucket[0].0)] = first + chains.len() as u32;
        for (index, &(hash, entry)) in bucket.iter().enumerate() {
            let word = hash as usize / 64 % filter.len();
            filter[word] |= 1 << (hash % 64) | 1 << ((hash >> BLOOM_SHIFT) % 64);
            chains.push(hash & !1 | u32::from(index + 1 == bucket.len()));
            symbols.push(entry);
        }
    }
    let mut out = Writer::new(Encoding::AMDGCN);
    out.u32(bucket_count as u32).u32(first).u32(filter.len() as u32).u32(BLOOM_SHIFT);
    out.bytes.extend(filter.into_iter().flat_map(u64::to_le_bytes));
    out.bytes.extend(buckets.into_iter().chain(chains).flat_map(u32::to_le_bytes));
    out.bytes
}

fn sysv_hash(symbols: &[(SymbolId, u32)], program: &Program) -> Vec<u8> {
    let count = symbols.len() + 1;
    let (mut buckets, mut chains) = (vec![0; count], vec![0; count]);
    for (&(id, _), index) in symbols.iter().zip(1u32..) {
        let bucket = hash(program.symbols[id].name) as usize % count;
        chains[index as usize] = std::mem::replace(&mut buckets[bucket], index);
    }
    [count as u32; 2].into_iter().chain(buckets).chain(chains).flat_map(u32::to_le_bytes).collect()
}

fn flags_that_hold(flags: &[(bool, u32)]) -> u64 {
    flags.iter().filter(|(holds, _)| *holds).map(|&(_, flag)| u64::from(flag)).sum()
}
