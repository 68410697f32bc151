//! What an adapter does not tell of itself, and a kernel can.

use std::ops::ControlFlow;

use super::{Gpu, Job};
use crate::base::diagnostic::Result;
use crate::compile::Compiler;
use crate::front::library::Library;
use crate::run::launch::Inputs;

impl Gpu {
    /// The size that kernels see. An adapter only states a range.
    pub async fn subgroup_size(&self) -> Result<u32> {
        if let Some(&size) = self.subgroup_size.get() {
            return Ok(size);
        }
        let size = self
            .probe(
                "out answer: u32[1]; kernel probe over 1 { atomic_max(answer[0], subgroup_size); }",
            )
            .await?;
        Ok(*self.subgroup_size.get_or_init(|| size))
    }

    /// Whether the driver silently ends long loops, as Mesa's lavapipe does. A browser hides the
    /// driver's name.
    pub(super) async fn cuts_loops(&self) -> Result<bool> {
        if let Some(&cuts) = self.cuts_loops.get() {
            return Ok(cuts);
        }
        let source = "param passes: u32 = 70000; out answer: u32[1];
            @workgroup(1) kernel probe over 1 { var made = 0; for _ in 0..passes { made += 1; } \
                answer[0] = passes - made; }";
        let missed = self.probe(source).await?;
        Ok(*self.cuts_loops.get_or_init(|| missed != 0))
    }

    async fn probe(&self, source: &str) -> Result<u32> {
        let compiled = Compiler::new(&Library::default()).compile(source)?;
        let inputs = Inputs::new();
        let mut job = Job::new(self, compiled.lowered(self.has_subgroups()), &inputs).await?;
        Ok(job
            .run(&mut |_| ControlFlow::Continue(()))
            .await?
            .get("answer")?[0])
    }
}
