//! Beginning a finished run again, with its slots, shapes and native code.
//!
//! The first run builds the input and the lazy constants into those, which is quickest for a run that is the only one.
//! So the first restart discards them, and from then on only what is the same in every run is built in.

use crate::code::Constant;
use crate::fault::Result;
use crate::machine::{Machine, Raised};
use crate::value::{Children, Shape, Value, heap};

/// A heap that has grown past this, or past this share of its limit, is better given back.
const MAX_KEPT_BYTES: usize = 2 << 20;
const MAX_KEPT_SHARE: usize = 64;

/// Far fewer than a run may make, so that those of earlier runs leave it room.
const MAX_KEPT_SHAPES: usize = 1024;

impl Machine {
    /// Lets go of all that the run computed. Says whether what is left is worth keeping.
    pub fn clear(&mut self) -> bool {
        self.fibers.clear();
        self.raised = Raised::default();
        let code = &self.program.code;
        for &id in &self.program.varying {
            self.defined[id.index()] = code.is_given(id);
            self.fixed[id.index()] &= self.is_reused;
            if !self.fixed[id.index()] {
                self.constants[id.index()] = Value::NULL;
            }
        }
        if self.checker.has_been_used() {
            self.constants.iter().filter(|constant| constant.is_container()).for_each(erase_stamps);
        }
        let steps = heap::current().steps();
        if !std::mem::replace(&mut self.is_reused, true) {
            self.slots.unlink();
            #[cfg(native)]
            self.native.forget();
        }
        self.steps_of_earlier_runs = self.steps_of_earlier_runs.wrapping_add(steps);
        self.inherited_shapes = Shape::count();
        let heap = heap::current();
        heap.set_steps(0);
        heap.used() <= MAX_KEPT_BYTES.min(heap.max_memory() / MAX_KEPT_SHARE)
            && self.inherited_shapes <= MAX_KEPT_SHAPES
    }

    /// Gives a new or cleared machine its input and its first fiber.
    pub fn begin(&mut self, input: &Value) -> Result<()> {
        let code = &self.program.code;
        for &id in self.program.varying.iter().filter(|id| code.constants[id.index()] == Constant::Input) {
            self.constants[id.index()] = input.clone();
        }
        self.fibers.start_main(&code.functions[0])
    }
}

/// A stamp spares the next check its steps, which the next run must take.
fn erase_stamps(root: &Value) {
    let (mut next, mut pending) = (Some(root), Vec::new());
    while let Some(container) = next {
        container.set_stamp(0);
        let children = Children::of(container).into_iter().flatten().map(|(_, child)| child);
        pending.extend(children.filter(|child| child.is_container()));
        next = pending.pop();
    }
}
