//! Ends a loop that the CPU has left, but in which a device may still be.

use super::Shadows;
use crate::middle::eval::bound::Bound;
use crate::run::cpu::code::Register;
use crate::run::cpu::lanes::Registers;

/// Passes of a `for` that are followed one by one for such lanes.
const FOLLOWED: u32 = 64;
/// Passes with all that the loop changes open, which stand for any number more. The second sees
/// what the first has opened in memory.
const OPEN: u32 = 2;

impl Shadows {
    /// Says whether to make another pass. `args` are those of `Action::EndLoop`.
    pub fn repeats(&mut self, registers: &mut Registers, args: &[Register]) -> bool {
        let &[running, passes, is_below_end, ref changed @ ..] = args else {
            return false;
        };
        let passes = &mut registers.get_mut(passes)[0];
        self.open_loops -= u32::from(*passes > FOLLOWED);
        if !self.is_unsure(running) {
            return false;
        }
        if self.is_unsure(is_below_end) {
            *passes = FOLLOWED.max(*passes);
        }
        *passes += 1;
        if *passes > FOLLOWED {
            for (lane, mask) in self.bounds.get(running).to_vec().into_iter().enumerate() {
                for &register in changed.iter().filter(|_| !mask.is_exact()) {
                    self.bounds.set(register, lane, Bound::open(mask.blame));
                }
            }
        }
        let repeats = *passes <= FOLLOWED + OPEN;
        self.open_loops += u32::from(repeats && *passes > FOLLOWED);
        repeats
    }
}
