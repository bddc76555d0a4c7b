//! Any text is a GPU, a release and a path with GPUs in it, or is not. What is read prints as text that reads the same.
#![no_main]

use std::path::Path;

use hsaco::TargetId;
use hsaco::analysis::Release;
use hsaco_container::Origin;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(gpu) = text.parse::<TargetId>() {
        assert_eq!(gpu.to_string().parse(), Ok(gpu));
    }
    if let Ok(release) = text.parse::<Release>() {
        assert_eq!(release.to_string().parse(), Ok(release));
    }
    for label in hsaco_runtime::labels(&Origin::new(Path::new(text)).member(text), Path::new("")) {
        assert!(label.names.overlap(&label.names));
    }
});
