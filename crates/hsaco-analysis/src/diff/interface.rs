//! How two kernels differ in the way that they are launched: in their descriptors and their arguments.

use hsaco_abi::Setup;
use hsaco_abi::metadata::{Argument, Signature};

use super::{Difference, Part};

/// The fields that both records have, with other values. `with_resources` keeps those that the figures repeat.
pub fn descriptor_differences(old: Setup, new: Setup, with_resources: bool) -> Vec<Difference> {
    if old.placeless_bytes() == new.placeless_bytes() {
        return Vec::new();
    }
    let (old, mut differences) = (old.settings(), Vec::new());
    for new in new.settings().into_iter().filter(|setting| with_resources || !setting.follows_resources()) {
        if let Some(old) = old.iter().find(|old| old.name == new.name && old.value != new.value) {
            let values = [old.value, new.value].map(|value| Some(value.to_string()));
            differences.push(Difference::between(Part::Descriptor, &new.name, values));
        }
    }
    differences
}

/// The required size of a work-group, and the first argument that differs. That one moves all later ones.
pub fn signature_differences(old: &Signature, new: &Signature) -> Vec<Difference> {
    let mut differences = Vec::new();
    if old.required_workgroup_size != new.required_workgroup_size {
        let sizes = [old, new].map(|it| it.required_workgroup_size.map(|[x, y, z]| format!("{x} x {y} x {z}")));
        differences.push(Difference::between(Part::Descriptor, "reqd_workgroup_size", sizes));
    }
    let same = old.arguments.iter().zip(&new.arguments).take_while(|(old, new)| is_same(old, new)).count();
    if same < old.arguments.len().max(new.arguments.len()) {
        let arguments = [old, new].map(|it| it.arguments.get(same).map(describe));
        differences.push(Difference::between(Part::Arguments, &format!("argument {}", same + 1), arguments));
    }
    differences
}

/// A name is no part of how an argument is passed. A type counts where both sides tell it.
fn is_same(old: &Argument, new: &Argument) -> bool {
    let stated = [(&old.address_space, &new.address_space), (&old.type_name, &new.type_name)];
    old.is_passed_like(new) && stated.iter().all(|(old, new)| old.is_none() || new.is_none() || old == new)
}

fn describe(argument: &Argument) -> String {
    let words: Vec<&str> =
        [&argument.address_space, &argument.type_name].into_iter().flatten().map(|it| &**it).collect();
    if words.is_empty() { argument.to_string() } else { format!("{argument} ({})", words.join(" ")) }
}
