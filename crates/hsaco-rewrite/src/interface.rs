//! What the runtime and the host code rely on in a code object, and whether another object can stand in for it.

use std::collections::BTreeMap;

use hsaco_abi::metadata::{self, Argument, Signature};
use hsaco_abi::{Functions, Kernel, descriptor};
use hsaco_elf::{Elf, Header, demangle};
use hsaco_gpu::TargetId;
use hsaco_io::{Fault, Region, invalid};
use object::elf::{ET_DYN, ET_REL, SHT_DYNSYM, SHT_SYMTAB, STB_LOCAL, STT_OBJECT};

const MOST_NAMES_SHOWN: usize = 3;

pub(crate) struct Interface {
    pub header: Header,
    pub target: TargetId,
    kernels: BTreeMap<String, KernelInterface>,
    /// With their sizes.
    variables: BTreeMap<String, u64>,
}

struct KernelInterface {
    wave_size: u32,
    max_workgroup_size: Option<u32>,
    /// `None` if the metadata does not list the kernel.
    signature: Option<Signature>,
}

impl Interface {
    pub fn of(object: &Region) -> Result<Self, Fault> {
        object.with_bytes(Self::read)?
    }

    fn read(bytes: &[u8]) -> Result<Self, Fault> {
        let elf = Elf::parse(bytes)?;
        let target = hsaco_abi::target_of(&elf).ok_or_else(|| invalid!("the code object names no known GPU"))?;
        // To the runtime, metadata that cannot be read is as good as none.
        let mut signatures = metadata::signatures(&elf).unwrap_or_default();
        let mut kernels = BTreeMap::new();
        for kernel in Kernel::join(&Functions::read(elf)?, metadata::kernels(&elf).unwrap_or_default()) {
            // The loader skips local symbols.
            if kernel.symbol.is_none_or(|it| it.symbol.binding() == STB_LOCAL) {
                continue;
            }
            let interface = KernelInterface {
                wave_size: kernel.wave_size().lanes(),
                max_workgroup_size: kernel.metadata.as_ref().and_then(|metadata| metadata.max_workgroup_size),
                signature: signatures.remove(kernel.name()),
            };
            kernels.insert(String::from_utf8_lossy(kernel.name()).into_owned(), interface);
        }
        Ok(Self { header: elf.header, target, kernels, variables: variables(&elf)? })
    }

    pub fn kernel_count(&self) -> usize {
        self.kernels.len()
    }

    /// Its kernels that `new` does not have.
    pub fn kernels_lost_in(&self, new: &Self) -> Vec<&str> {
        self.kernels.keys().filter(|name| !new.kernels.contains_key(*name)).map(String::as_str).collect()
    }

    /// The first reason why host code that was built with this object could not use `new`.
    pub fn difference_from(&self, new: &Self) -> Option<String> {
        let lost = self.kernels_lost_in(new);
        if !lost.is_empty() {
            return Some(format!("it lacks {}", named("kernel", &lost)));
        }
        if (self.header.kind, new.header.kind) == (ET_DYN, ET_REL) {
            return Some("it is not linked, so the runtime cannot load it: link it with `hsaco ld -shared`".into());
        }
        for (name, old) in &self.kernels {
            if let Some(difference) = old.difference_from(&new.kernels[name]) {
                return Some(format!("{} {difference}", named("kernel", &[name])));
            }
        }
        for (name, &old_size) in &self.variables {
            match new.variables.get(name) {
                None => return Some(format!("it lacks {}", named("variable", &[name]))),
                Some(&size) if size < old_size => {
                    return Some(format!("{} has {size} bytes, and had {old_size}", named("variable", &[name])));
                }
                Some(_) => {}
            }
        }
        None
    }
}

impl KernelInterface {
    fn difference_from(&self, new: &Self) -> Option<String> {
        if self.signature.is_some() && new.signature.is_none() {
            return Some("has no metadata, from which the runtime learns its arguments".into());
        }
        if self.wave_size != new.wave_size {
            return Some(format!("has waves of {} lanes, and had waves of {}", new.wave_size, self.wave_size));
        }
        if let (Some(old), Some(new)) = (self.max_workgroup_size, new.max_workgroup_size)
            && new < old
        {
            return Some(format!("takes work-groups of at most {new} work-items, and took {old}"));
        }
        let (old, new) = (self.signature.as_ref()?, new.signature.as_ref()?);
        if let Some([x, y, z]) = new.required_workgroup_size
            && new.required_workgroup_size != old.required_workgroup_size
        {
            return Some(format!("needs work-groups of {x} x {y} x {z} work-items, which it did not"));
        }
        argument_difference(&old.arguments, &new.arguments)
    }
}

/// Hidden arguments may differ: the runtime fills them in where the new metadata says.
fn argument_difference(old: &[Argument], new: &[Argument]) -> Option<String> {
    let [old, new] = [old, new].map(|all| Vec::from_iter(all.iter().filter(|argument| !argument.is_hidden())));
    if old.len() != new.len() {
        return Some(format!("takes {} arguments, and took {}", new.len(), old.len()));
    }
    let index = old.iter().zip(&new).position(|(old, new)| !old.is_passed_like(new))?;
    Some(format!("takes as argument {} {}, and took {}", index + 1, new[index], old[index]))
}

/// The variables that the loader makes known, which skips local symbols.
fn variables(elf: &Elf) -> Result<BTreeMap<String, u64>, Fault> {
    let mut variables = BTreeMap::new();
    for symbols in [elf.symbols(SHT_SYMTAB)?, elf.symbols(SHT_DYNSYM)?] {
        for symbol in symbols.iter() {
            if symbol.kind() != STT_OBJECT || symbol.is_undefined() || symbol.binding() == STB_LOCAL {
                continue;
            }
            let name = symbols.name(&symbol)?;
            // The second only tells translation units apart, and differs from build to build.
            if !name.ends_with(descriptor::SUFFIX) && !name.starts_with(b"__hip_cuid_") {
                variables.insert(String::from_utf8_lossy(name).into_owned(), symbol.size);
            }
        }
    }
    Ok(variables)
}

/// `the kernel 'a'`, or `the kernels 'a', 'b', 'c' and 2 more`.
fn named(noun: &str, names: &[&str]) -> String {
    let shown = names.iter().take(MOST_NAMES_SHOWN).map(|name| format!("'{}'", demangle(name.as_bytes())));
    let shown: Vec<_> = shown.collect();
    let more =
        if names.len() > shown.len() { format!(" and {} more", names.len() - shown.len()) } else { String::new() };
    format!("the {noun}{} {}{more}", if names.len() == 1 { "" } else { "s" }, shown.join(", "))
}
