//! Which VGPRs the operands of gfx12.5 name, along the paths of a function.

use hsaco_isa::{HighVgprs, Isa};

use crate::addresses::falls_through;
use crate::{Step, index_at};

/// The bits before each step, as the first path to it leaves them. Code that no path reaches follows the step before it.
pub fn high_vgprs(steps: &[Step]) -> Vec<HighVgprs> {
    let (mut found, mut after_last) = (vec![None; steps.len()], HighVgprs::default());
    for start in 0..steps.len() {
        let mut pending = Vec::from_iter(found[start].is_none().then_some((start, after_last)));
        while let Some((index, bits)) = pending.pop() {
            let Some(unknown @ None) = found.get_mut(index) else { continue };
            *unknown = Some(bits);
            let Some(instruction) = &steps[index].instruction else { continue };
            let after = bits.after(instruction);
            pending.extend(steps[index].target(0).and_then(|target| index_at(steps, target)).map(|it| (it, after)));
            if falls_through(instruction) {
                pending.push((index + 1, after));
            }
        }
        let before = found[start].unwrap_or_default();
        after_last = steps[start].instruction.as_ref().map_or(before, |instruction| before.after(instruction));
    }
    found.into_iter().map(Option::unwrap_or_default).collect()
}

/// Has each step of a function printed with the registers that its operands really are.
pub fn show_high_vgprs(isa: &Isa, steps: &mut [Step]) {
    if HighVgprs::exist_in(isa) {
        for (bits, step) in high_vgprs(steps).into_iter().zip(steps) {
            step.show_high_vgprs(bits);
        }
    }
}
