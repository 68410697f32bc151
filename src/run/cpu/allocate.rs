//! Packs a kernel's registers into few, so that they stay in the processor's nearest cache.

use super::code::*;
use crate::base::sorting::Sorting;

/// `inputs` says which registers the machine fills. Those keep a place of their own, in order.
pub(super) fn allocate(
    mut instructions: Vec<Instruction>,
    inputs: &[Option<Input>],
    ordered: Vec<Ordered>,
) -> Code {
    let mut lives = vec![(usize::MAX, 0); inputs.len()];
    let mut loops = Vec::new();
    for (at, instruction) in instructions.iter().enumerate() {
        for &register in instruction
            .args
            .iter()
            .chain([&instruction.mask, &instruction.result])
        {
            lives[register as usize] = (lives[register as usize].0.min(at), at);
        }
        if let Action::Jump(head) = instruction.action {
            loops.push((head as usize, at));
        }
    }
    // What a loop uses from before it must last until the loop ends. Loops nest, so the outermost
    // such one decides.
    loops.order_by(|&one| one);
    let mut by_last_use: Vec<usize> = (0..lives.len()).collect();
    by_last_use.order_by(|&register| lives[register].1);
    let (mut unopened, mut open) = (loops.into_iter().peekable(), Vec::<(usize, usize)>::new());
    for &register in &by_last_use {
        let (first, last) = lives[register];
        open.extend(std::iter::from_fn(|| {
            unopened.next_if(|next| next.0 <= last)
        }));
        open.retain(|&(_, end)| end >= last);
        lives[register].1 = open
            .iter()
            .find(|&&(head, _)| head > first)
            .map_or(last, |&(_, end)| end);
    }
    by_last_use.order_by(|&register| lives[register].1);

    let mut pinned = Vec::new();
    let mut pin = |(register, input): (usize, &Option<Input>)| {
        pinned.push(input.filter(|_| register == 0 || lives[register].0 != usize::MAX)?);
        Some(pinned.len() as Register - 1)
    };
    let mut places: Vec<Option<Register>> = inputs.iter().enumerate().map(&mut pin).collect();
    let mut registers = pinned.len() as Register;
    let mut free = Vec::new();
    let mut ending = by_last_use.into_iter().peekable();
    for (at, instruction) in instructions.iter_mut().enumerate() {
        for register in instruction
            .args
            .iter_mut()
            .chain([&mut instruction.mask, &mut instruction.result])
        {
            *register = *places[*register as usize].get_or_insert_with(|| {
                free.pop().unwrap_or_else(|| {
                    registers += 1;
                    registers - 1
                })
            });
        }
        while let Some(dead) = ending.next_if(|&register| lives[register].1 <= at) {
            free.extend(places[dead].filter(|_| inputs[dead].is_none()));
        }
    }
    Code {
        instructions,
        inputs: pinned,
        registers: registers as usize,
        ordered,
    }
}
