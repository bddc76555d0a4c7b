//! Checks the distances between sections that a source asserts with `.hsaco_assert`.

use foldhash::HashMap;
use hsaco_abi::distance::{DistanceCheck, SECTION};

use super::layout::Layout;
use super::{Plan, Report};

/// Reports the first that fails in each object.
pub fn check(plan: Plan, layout: &Layout, report: &mut Report) {
    let sections = &plan.program.sections;
    for table in sections.iter().filter(|section| section.name == SECTION.as_bytes()) {
        let Some(file) = table.file else { continue };
        let name = &plan.program.files[file].name;
        let Some(checks) = DistanceCheck::read_all(&table.data) else {
            report.error(format_args!("{name}: {SECTION} is damaged"));
            continue;
        };
        if plan.options.is_relocatable() {
            report.error(format_args!("{name}: the distances that it asserts can be checked only in a final link"));
            continue;
        }
        let own = sections.iter().enumerate().filter(|(_, section)| section.file == table.file);
        let by_name: HashMap<_, _> = own.map(|(id, section)| (section.name, id)).collect();
        for DistanceCheck { ends, bound, subject, reason } in checks {
            let ends = ends.map(|(section, offset)| layout.locate_byte(plan, *by_name.get(section)?, offset));
            let complaint = match ends {
                [Some(from), Some(to)] => {
                    bound.complaint(subject, to.address.wrapping_sub(from.address) as i64, reason)
                }
                _ => Some(format!("{subject} ends in a section that is left out: {reason}")),
            };
            if let Some(complaint) = complaint {
                report.error(complaint);
                break;
            }
        }
    }
}
