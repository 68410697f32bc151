//! What a program may not exceed. Each is refused quickly, and by name.

/// Bytes of source text or of a wire file, and the inflated size of a link.
pub const SOURCE_BYTES: usize = 16 << 20;
/// Statements, counting those of a function once for each call.
pub const STATEMENTS: usize = 200_000;
/// Operations in expressions, counted like statements.
pub const OPERATIONS: usize = 8_000_000;
/// Levels of one expression, counting those of the functions that it calls.
/// Less in wasm, where a browser gives a worker a small stack and no way to ask for more.
pub const EXPRESSION_DEPTH: usize = if cfg!(target_arch = "wasm32") {
    256
} else {
    1024
};
/// Nested `if` and `for` blocks. Chrome takes one more, which a bounds check may need. An `else if`
/// counts as half.
pub const BLOCK_DEPTH: usize = 61;
/// Nested blocks of any kind, as the readers count them before the checker can.
pub const NESTING: usize = 256;
/// Functions and ops in one chain of calls.
pub const CALL_DEPTH: usize = 64;
/// Parameters of one function.
pub const ARGUMENTS: usize = 64;
/// Elements of an array value, the most that WGSL promises to construct.
pub const ARRAY_LENGTH: u32 = 2047;
/// Fields of one struct.
pub const FIELDS: usize = 255;
/// Arrays and structs inside one another. WGSL promises 15, with the buffer and a matrix's two.
pub const TYPE_DEPTH: usize = 12;
/// Bytes in one array or struct, and in one that is a param.
pub const TYPE_BYTES: usize = 64 << 10;
pub const PARAM_BYTES: usize = 4 << 10;
/// Values in the cases of one `switch`.
pub const CASES: usize = 1022;
/// Passes of one `while`, each time that it is entered.
pub const WHILE_PASSES: u32 = 1_000_000;
/// Bytes in the arrays and structs of one invocation, counting those of a function once for each call. A
/// software driver keeps them on a small stack, and ends the process past about twice this.
pub const VARIABLE_BYTES: u64 = 64 << 10;
/// Buffers, and also params, counting those of the ops called. One WGSL struct of 1,023 members
/// describes them all.
pub const BUFFERS: usize = 330;
/// Binding numbers lie below this in WebGPU.
pub const BINDINGS: u32 = 1000;
/// The largest workgroup that any device runs, by axis. The first is also the most invocations in
/// all.
pub const WORKGROUP: [u32; 3] = [1024, 1024, 64];
/// The most workgroup memory that any device has.
pub const SHARED_BYTES: usize = 64 << 10;
/// Passes in one run.
pub const PASSES: usize = 100_000;
/// Bytes in one buffer, so that an index fits 32 bits.
pub const BUFFER_BYTES: u64 = u32::MAX as u64 - 3;
/// Pixels along a side of a stage's picture, and of a texture.
pub const PICTURE_SIDE: u32 = 4096;
pub const TEXTURE_SIDE: u32 = 8192;
/// Vertices in one picture, over all instances.
pub const VERTICES: u64 = 1 << 22;
/// Lines that `print` keeps.
pub const LOG_LINES: usize = 4096;
/// Words of values in one `print`, `assert` or `fail`.
pub const MESSAGE_WORDS: usize = 32;
/// Errors reported for one file.
pub const DIAGNOSTICS: usize = 200;
