@group(0) @binding(0) var<storage, read> text: array<u32>;
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>>;
@group(0) @binding(2) var<uniform> launch: Launch;

struct Launch {
    first_group: vec3u,
    text_len: u32,
    counts_len: u32,
}

@compute @workgroup_size(64)
fn count(@builtin(global_invocation_id) slice_gid: vec3u) {
    let gid = slice_gid + launch.first_group * vec3u(64, 1, 1);
    let i = gid.x;
    if i < launch.text_len {
        atomic_add_counts(load_text(i), 1u);
    }
}

fn atomic_add_counts(i: u32, value: u32) -> u32 {
    var result = u32();
    if i < launch.counts_len {
        result = atomicAdd(&counts[i], value);
    }
    return result;
}

fn load_text(i: u32) -> u32 {
    let inside = i < launch.text_len;
    let at = select(0u, i, inside);
    return select(u32(), (text[at / 4u] >> (at % 4u * 8u)) & 255u, inside);
}

// ----

@group(0) @binding(0) var<storage, read> xs: array<u32>;
@group(0) @binding(1) var<storage, read_write> sums: array<u32>;
var<workgroup> tile: array<u32, 64>;
@group(0) @binding(2) var<uniform> launch: Launch;

struct Launch {
    first_group: vec3u,
    xs_len: u32,
    sums_len: u32,
}

@compute @workgroup_size(64)
fn sum(
    @builtin(global_invocation_id) slice_gid: vec3u,
    @builtin(workgroup_id) slice_wid: vec3u,
    @builtin(local_invocation_id) lid: vec3u,
) {
    let gid = slice_gid + launch.first_group * vec3u(64, 1, 1);
    let wid = slice_wid + launch.first_group;
    tile[lid.x] = load_xs(gid.x);
    workgroupBarrier();
    if lid.x == 0u {
        var total = 0u;
        for (var k = 0u; k < 64u; k++) {
            total += tile[k];
        }
        store_sums(wid.x, total);
    }
}

fn load_xs(i: u32) -> u32 {
    let inside = i < launch.xs_len;
    let at = select(0u, i, inside);
    return select(u32(), xs[at], inside);
}

fn store_sums(i: u32, value: u32) {
    if i < launch.sums_len {
        sums[i] = value;
    }
}

// ----

@group(0) @binding(0) var<storage, read> rgba: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> grey: array<u32>;
@group(0) @binding(2) var<uniform> launch: Launch;

struct Launch {
    first_group: vec3u,
    last_gid: u32,
    grey_len: u32,
    rgba_len: u32,
}

@compute @workgroup_size(256)
fn grey_2(@builtin(global_invocation_id) slice_gid: vec3u) {
    let gid = slice_gid + launch.first_group * vec3u(256, 1, 1);
    let first = gid.x * 4u;
    if first > launch.last_gid {
        return;
    }
    let rgba_part = load4_rgba(gid.x);
    var grey_0 = 0u;
    var grey_1 = 0u;
    var grey_2_2 = 0u;
    var grey_3 = 0u;
    if first + 3u > launch.last_gid || first + 3u >= launch.grey_len {
        let grey_part = load_word_grey(gid.x);
        grey_0 = grey_part & 255u;
        grey_1 = (grey_part >> 8u) & 255u;
        grey_2_2 = (grey_part >> 16u) & 255u;
        grey_3 = (grey_part >> 24u) & 255u;
    }
    let own = first;
    let i = own;
    if i < launch.grey_len {
        grey_0 = ((77u * (rgba_part.x & 255u) + 150u * ((rgba_part.x >> 8u) & 255u) + 29u * ((rgba_part.x >> 16u) & 255u)) >> 8u) & 255u;
    }
    let own_2 = first + 1u;
    if own_2 <= launch.last_gid {
        let i_2 = own_2;
        if i_2 < launch.grey_len {
            grey_1 = ((77u * (rgba_part.y & 255u) + 150u * ((rgba_part.y >> 8u) & 255u) + 29u * ((rgba_part.y >> 16u) & 255u)) >> 8u) & 255u;
        }
    }
    let own_3 = first + 2u;
    if own_3 <= launch.last_gid {
        let i_2 = own_3;
        if i_2 < launch.grey_len {
            grey_2_2 = ((77u * (rgba_part.z & 255u) + 150u * ((rgba_part.z >> 8u) & 255u) + 29u * ((rgba_part.z >> 16u) & 255u)) >> 8u) & 255u;
        }
    }
    let own_4 = first + 3u;
    if own_4 <= launch.last_gid {
        let i_2 = own_4;
        if i_2 < launch.grey_len {
            grey_3 = ((77u * (rgba_part.w & 255u) + 150u * ((rgba_part.w >> 8u) & 255u) + 29u * ((rgba_part.w >> 16u) & 255u)) >> 8u) & 255u;
        }
    }
    store_word_grey(gid.x, grey_0 | (grey_1 << 8u) | (grey_2_2 << 16u) | (grey_3 << 24u));
}

fn load4_rgba(i: u32) -> vec4u {
    let inside = i < launch.rgba_len / 16u + u32(launch.rgba_len % 16u != 0u);
    let at = select(0u, i, inside);
    let part = rgba[at];
    let left = min(launch.rgba_len - at * 16u, 16u);
    return select(vec4u(), part & ~((vec4u(0xffffffffu) << (min(max(vec4u(left), vec4u(0, 4, 8, 12)) - vec4u(0, 4, 8, 12), vec4u(4)) * 4u)) << (min(max(vec4u(left), vec4u(0, 4, 8, 12)) - vec4u(0, 4, 8, 12), vec4u(4)) * 4u)), inside);
}

fn load_word_grey(i: u32) -> u32 {
    var result = u32();
    if i < launch.grey_len / 4u + u32(launch.grey_len % 4u != 0u) {
        let part = grey[i];
        let left = min(launch.grey_len - i * 4u, 4u);
        result = part & ~((0xffffffffu << (left * 4u)) << (left * 4u));
    }
    return result;
}

fn store_word_grey(i: u32, value: u32) {
    if i < launch.grey_len / 4u + u32(launch.grey_len % 4u != 0u) {
        grey[i] = value;
    }
}
