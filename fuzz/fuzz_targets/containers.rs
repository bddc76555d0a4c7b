//! Any file gives entries or damage, and a verdict, and what is pruned of it can be read back.
#![no_main]

use std::path::Path;

use hsaco::analysis::{Inputs, check};
use hsaco::rewrite::Prune;
use hsaco_container::{Origin, Search};
use hsaco_fuzz::file_with;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    for bundle in Search::within(Origin::new(Path::new("file")), file.to_vec().into()).flatten() {
        _ = bundle.table();
        bundle.entries().iter().flatten().for_each(|entry| _ = entry.data.load());
    }
    let (input, output) = (file_with(file), file_with(b""));
    check(&Inputs::paths([input.path()]), &["gfx942".parse().unwrap(), "gfx1101".parse().unwrap()]);
    if let Ok(pruned) = Prune::keeping(["gfx942".parse().unwrap()]).plan(input.path())
        && pruned.new_size() < 1 << 20
        && pruned.save(output.path()).is_ok()
    {
        assert!(Search::new(&[output.path().to_owned()]).all(|bundle| bundle.is_ok()));
    }
});
