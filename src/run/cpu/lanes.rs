//! The registers, and the loops over their lanes. Each works on whole chunks by value, so that it
//! vectorises.

use super::code::Register;
use crate::base::diagnostic::Result;
use crate::middle::eval::{Apply, Prim};

const CHUNK: usize = 16;

#[derive(Clone)]
pub(super) struct Registers {
    chunks: Vec<[u32; CHUNK]>,
    /// Chunks in a register.
    width: usize,
}

impl Registers {
    pub fn new(registers: usize, lanes: usize) -> Result<Registers> {
        let width = lanes.div_ceil(CHUNK);
        Ok(Registers {
            chunks: super::memory::zeroed(registers as u64 * width as u64)?,
            width,
        })
    }

    /// With the lanes that only round it up to whole chunks.
    pub fn lanes(&self) -> usize {
        self.width * CHUNK
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.chunks[..])
    }

    pub fn get(&self, register: Register) -> &[u32] {
        self.chunks[register as usize * self.width..][..self.width].as_flattened()
    }

    pub fn get_mut(&mut self, register: Register) -> &mut [u32] {
        self.chunks[register as usize * self.width..][..self.width].as_flattened_mut()
    }

    /// A register to read and another to write. The allocator never gives an instruction's result
    /// to an argument.
    pub fn pair(&mut self, read: Register, written: Register) -> (&[u32], &mut [u32]) {
        let range = |register: Register| {
            register as usize * self.width..(register as usize + 1) * self.width
        };
        let [read, written] = self
            .chunks
            .get_disjoint_mut([range(read), range(written)])
            .expect("the registers differ");
        (read.as_flattened(), written.as_flattened_mut())
    }

    pub fn is_clear(&self, mask: Register) -> bool {
        self.get(mask).iter().fold(0, |any, lane| any | lane) == 0
    }

    pub fn running(&self, mask: Register) -> impl Iterator<Item = usize> {
        self.get(mask)
            .iter()
            .enumerate()
            .filter(|lane| *lane.1 != 0)
            .map(|lane| lane.0)
    }

    #[inline(never)]
    pub fn prim(&mut self, prim: Prim, result: Register, args: &[Register]) {
        prim.with(EachLane {
            registers: self,
            result,
            args,
        });
    }

    pub fn shift_all(&mut self, prim: Prim, result: Register, args: &[Register]) {
        let (count, lanes) = (
            self.get(args[1])[0],
            EachLane {
                registers: self,
                result,
                args,
            },
        );
        match prim {
            Prim::Shl => lanes.apply(|[word]| Prim::Shl.on(&[word, count])),
            Prim::Shr => lanes.apply(|[word]| Prim::Shr.on(&[word, count])),
            _ => lanes.apply(|[word]| Prim::SignedShr.on(&[word, count])),
        }
    }

    pub fn pick(&mut self, result: Register, index: Register, choices: &[Register]) {
        let first = self.get(index)[0];
        if all_equal(self.get(index), first) && (first as usize) < choices.len() {
            return self.prim(Prim::Copy, result, &choices[first as usize..]);
        }
        for lane in 0..self.lanes() {
            self.get_mut(result)[lane] = choices
                .get(self.get(index)[lane] as usize)
                .map_or(0, |&choice| self.get(choice)[lane]);
        }
    }

    pub fn put(&mut self, [mask, index, value]: [Register; 3], targets: &[Register]) {
        let first = self.get(index)[0];
        if all_equal(self.get(index), first) {
            if let Some(&target) = targets.get(first as usize) {
                self.prim(Prim::Select, target, &[mask, value, target]);
            }
            return;
        }
        for lane in 0..self.lanes() {
            if let (1, Some(&target)) = (
                self.get(mask)[lane],
                targets.get(self.get(index)[lane] as usize),
            ) {
                self.get_mut(target)[lane] = self.get(value)[lane];
            }
        }
    }
}

struct EachLane<'a> {
    registers: &'a mut Registers,
    result: Register,
    args: &'a [Register],
}

impl Apply for EachLane<'_> {
    type Output = ();

    #[inline(always)]
    fn apply<const N: usize>(self, function: impl Fn([u32; N]) -> u32) {
        let (width, chunks) = (self.registers.width, &mut self.registers.chunks[..]);
        let starts: [usize; N] =
            std::array::from_fn(|position| self.args[position] as usize * width);
        for chunk in 0..width {
            let args = starts.map(|start| &chunks[start + chunk]);
            let mut results = [0; CHUNK];
            for (lane, result) in results.iter_mut().enumerate() {
                *result = function(std::array::from_fn(|position| args[position][lane]));
            }
            chunks[self.result as usize * width + chunk] = results;
        }
    }
}

/// With no early exit, so that the loop vectorises.
#[inline]
fn all_equal(lanes: &[u32], word: u32) -> bool {
    lanes
        .iter()
        .fold(0, |differs, lane| differs | (lane ^ word))
        == 0
}
