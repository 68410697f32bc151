//! Works out the grid, the buffers and the params of one pass.

use super::*;
use crate::base::diagnostic::quoted;

use crate::ir::Stage;

/// The size of a picture, unless its stage gives one.
const PICTURE: [u32; 3] = [512, 512, 1];

impl Planner<'_, '_> {
    pub(super) fn dispatch(&mut self, id: KernelId, origin: Origin) -> Planned<Dispatch> {
        let (module, kernel) = (self.module, &self.module[id]);
        self.passes += 1;

        let used = kernel
            .usage
            .memories
            .iter()
            .filter(|used| module[used.0].buffer().is_some());
        let buffers = used
            .clone()
            .map(|&(memory, _)| self.bound(memory, origin))
            .collect::<Planned<Vec<_>>>()?;
        let (mut groups, written) = (
            [1; 3],
            kernel
                .coarse
                .map_or(kernel.workgroup, |coarse| [coarse.written, 1, 1]),
        );
        let mut wanted = [u64::MAX; 3];
        let stage = kernel.interface.as_ref().map(|interface| interface.stage);
        if let Some(given) = self
            .inputs
            .groups
            .filter(|_| kernel.origin.file == 0 && !kernel.is_step && stage.is_none())
        {
            groups = given;
        } else if kernel.over.is_empty() && stage == Some(Stage::Fragment) {
            groups = PICTURE;
        } else if kernel.over.is_empty() && stage.is_none() {
            let error = self.error(
                Code::MissingInput,
                format!("the kernel {} has no grid", quoted(&kernel.name)),
                kernel.origin,
            );
            return Err(
                error.hint("add `over` with the invocations wanted, or use `--groups X,Y,Z`")
            );
        } else {
            for (axis, &over) in kernel.over.iter().enumerate() {
                wanted[axis] = self.run_value(over).and_then(|_| self.count(over))?;
                groups[axis] = wanted[axis].div_ceil(written[axis].into()) as u32;
            }
        }
        let invocations = groups
            .iter()
            .chain(&written)
            .map(|&count| u128::from(count))
            .product::<u128>();
        if invocations > 1 << 32 {
            return Err(Diagnostic::past_limit(
                &format!("a grid of {invocations} invocations"),
                1u64 << 32,
            )
            .at(module.user_span(kernel.origin)));
        }
        if let Some(coarse) = kernel.coarse {
            let extent = u64::from(groups[0]) * u64::from(coarse.written);
            if extent > coarse.most {
                return Err(self
                    .error(
                        Code::PastLimit,
                        format!(
                            "in a grid of {extent} invocations, this kernel's indices would wrap"
                        ),
                        kernel.origin,
                    )
                    .hint("run it at -O1"));
            }
            groups[0] = extent.div_ceil((coarse.count * kernel.invocations()).into()) as u32;
            self.state.params[coarse.last.index()] =
                Some(Words::from_elem(extent.saturating_sub(1) as u32, 1));
        }
        let params = kernel
            .usage
            .params
            .iter()
            .map(|&param| {
                (
                    param,
                    self.state.params[param.index()].clone().unwrap_or_default(),
                )
            })
            .collect();
        for bound in buffers.iter().filter(|bound| {
            kernel
                .usage
                .access(bound.memory)
                .any(Access::DATA | Access::TRUNCATE | Access::SAMPLE)
        }) {
            _ = self.unseen.remove(&bound.slot);
        }
        for &(memory, _) in used.filter(|used| used.1.any(Access::TRUNCATE)) {
            if let Some(bound) = &mut self.state.buffers[memory.index()] {
                bound.is_shortened = true;
            }
        }
        Ok(Dispatch {
            wanted,
            kernel: id,
            groups,
            buffers,
            params,
        })
    }
}
