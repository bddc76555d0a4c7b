//! The loose files of rocBLAS and hipBLASLt, which Tensile writes. Its data files say which kernel does which job, and
//! the library starts from an index among them.

const PREFIX: &str = "TensileLibrary";
const DATA_ENDINGS: [&str; 3] = [".dat", ".dat.zlib", ".yaml"];

/// Whether a file's name is one of those that only Tensile gives.
pub fn is_its_file(name: &str) -> bool {
    name.starts_with(PREFIX) || name.starts_with("Kernels.so-000")
}

/// Whether a file that lies beside Tensile's code is data for it.
pub fn is_data(name: &str) -> bool {
    DATA_ENDINGS.iter().any(|ending| name.ends_with(ending)) && (name.starts_with("Tensile") || name.contains(".dat"))
}

/// Whether it is the index of one GPU, which leads to the other files with that GPU's name.
pub fn is_index_of_a_gpu(name: &str) -> bool {
    let rest = name.strip_prefix(PREFIX).unwrap_or_default();
    is_data(name) && (rest.starts_with("_lazy_gfx") || rest.starts_with("_gfx"))
}

/// The names that the index for a processor can have, the usual one first.
pub fn index_names(processor: &str) -> Vec<String> {
    let mut names = Vec::new();
    for stem in [format!("{PREFIX}_lazy_{processor}"), format!("{PREFIX}_{processor}"), PREFIX.to_owned()] {
        names.extend(DATA_ENDINGS.map(|ending| format!("{stem}{ending}")));
    }
    names
}
