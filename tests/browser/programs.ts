export const COUNT = `// Count each byte of a text.
in  text:   bytes = "hello, world";
out counts: u32[256];

kernel count over len(text) {
    let i = gid.x;
    if i < len(text) {
        atomic_add(counts[text[i]], 1);
    }
}
`;

export const SUM = `// Add up each group of 64 numbers in workgroup memory.
in     xs:   u32[] = [3, 1, 4, 1, 5, 9, 2, 6];
out    sums: u32[(len(xs) + 63) / 64];
shared tile: u32[64];

@workgroup(64)
kernel sum over len(xs) {
    tile[lid.x] = xs[gid.x];    // past the end, a load gives 0
    barrier();
    if lid.x == 0 {
        var total = 0;
        for k in 0..64 {
            total += tile[k];
        }
        sums[wid.x] = total;
    }
}
`;

export const ENDLESS = `out ys: u32[1];

kernel spin over 1 {
    var x = gid.x;
    for i in 0..4000000000 {
        for j in 0..4000000000 {
            x = x * 1664525 + i + j;
        }
    }
    ys[gid.x] = x;
}
`;

export const XS = [3, 1, 4, 1, 5];

/** Multiplies `XS` by a factor, which may be an expression. */
export function scale(factor: number | string): string {
  return `in xs: u32[] = [${XS.join(", ")}];
out ys: u32[len(xs)];

kernel scale over len(xs) {
    if gid.x < len(xs) {
        ys[gid.x] = xs[gid.x] * ${factor};
    }
}
`;
}

export function scaled(factor: number): number[] {
  return XS.map((x) => x * factor);
}

export const TUNABLE = `param factor: u32 = 2 in 1..=10;\n${scale("factor")}`;
