//! From a program to WGSL, beside vyre 0.7.2. It reads no VIR0, so its programs are built from
//! ours.

#[path = "../../peers/src/measure.rs"]
mod measure;

use naga::back::wgsl;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use vyre_foundation::ir::{BufferDecl, DataType, Expr, Node, Program, validate};
use warpline::ir::{self, Block, ExprId, ExprKind, ItemKind, Literal, Op, StmtKind};
use warpline::{Compiler, Level, Library, wire};

use self::measure::{median, synthetic, to_wire};

/// vyre's own. Its tokenizer and base64 use `bytes`, which 0.7.2 does not lower.
const XOR: &str = "in a: u32[]; in b: u32[]; out out: u32[];
    kernel main { let idx = gid.x; if idx < len(out) { out[idx] = a[idx] ^ b[idx]; } }";

fn main() {
    println!("| Program | Check and lower, µs | vyre 0.7.2 | Ratio |\n|---|---|---|---|");
    for (name, file) in [
        ("xor", to_wire(XOR)),
        ("1,000 statements", synthetic(1000)),
        ("10,000 statements", synthetic(10_000)),
    ] {
        let (program, compiler) = (
            wire::read(&file, Library::standard()).unwrap(),
            Compiler::default().level(Level::O1),
        );
        let ours = median(|| compiler.compile_program(&program).unwrap().into_lowered());
        let theirs = lowering_time(&program).unwrap();
        println!(
            "| {name} | {:.0} | {:.0} | {:.0}x |",
            ours * 1e6,
            theirs * 1e6,
            theirs / ours
        );
    }
}

/// The median seconds. Nothing for a program that this cannot build.
fn lowering_time(ours: &ir::Program) -> Option<f64> {
    let time = |salt| {
        let (program, started) = (program(ours, salt)?, std::time::Instant::now());
        assert!(validate(&program).is_empty());
        let module =
            vyre_emit_naga::emit(&vyre_lower::lower_verified(&program).unwrap().descriptor)
                .unwrap();
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .unwrap();
        assert!(
            wgsl::write_string(&module, &info, wgsl::WriterFlags::empty())
                .unwrap()
                .contains("@compute")
        );
        Some(started.elapsed().as_secs_f64())
    };
    let mut times = (1..6).map(time).collect::<Option<Vec<f64>>>()?;
    times.sort_by(f64::total_cmp);
    Some(times[2])
}

/// vyre caches what it has seen, so `salt` gives each program a workgroup size of its own.
fn program(ours: &ir::Program, salt: u32) -> Option<Program> {
    let buffers = ours.default_bindings().map(|(item, buffer, binding)| {
        let declare = if buffer.role.is_writable() {
            BufferDecl::read_write
        } else {
            BufferDecl::read
        };
        (&ours[buffer.element.base.name] == "u32" && buffer.element.lengths.is_empty())
            .then(|| declare(&ours[item.name.name], binding, DataType::U32))
    });
    let ItemKind::Kernel(kernel) = &ours.items.last()?.kind else {
        return None;
    };
    Some(Program::wrapped(
        buffers.collect::<Option<_>>()?,
        [32 * salt, 1, 1],
        block(ours, kernel.body)?,
    ))
}

fn block(ours: &ir::Program, body: Block) -> Option<Vec<Node>> {
    let stmt = |&id: &ir::StmtId| match ours[id].kind {
        StmtKind::Let { name, value, .. } => {
            Some(Node::let_bind(&ours[name.name], expr(ours, value?)?))
        }
        StmtKind::If {
            condition, then, ..
        } => Some(Node::if_then(expr(ours, condition)?, block(ours, then)?)),
        StmtKind::Assign { target, value, .. } => {
            let &[buffer, index] = ours.operands(target) else {
                return None;
            };
            Some(Node::store(
                ours.path(buffer)?.as_str(),
                expr(ours, index)?,
                expr(ours, value)?,
            ))
        }
        _ => None,
    };
    ours[body].iter().map(stmt).collect()
}

fn expr(ours: &ir::Program, id: ExprId) -> Option<Expr> {
    Some(match (ours[id].kind, ours.operands(id)) {
        (ExprKind::Literal(Literal::U32(value)), _) => Expr::u32(value),
        (ExprKind::Name(name), _) => Expr::var(&ours[name]),
        (ExprKind::Field(_), _) => Expr::gid_x(),
        (ExprKind::Index, &[buffer, index]) => {
            Expr::load(ours.path(buffer)?.as_str(), expr(ours, index)?)
        }
        (ExprKind::Op(Op::Len), &[buffer]) => Expr::buf_len(ours.path(buffer)?.as_str()),
        (ExprKind::Op(op), &[left, right]) => {
            let build = match op {
                Op::Add => Expr::add,
                Op::Sub => Expr::sub,
                Op::Mul => Expr::mul,
                Op::BitXor => Expr::bitxor,
                Op::BitOr => Expr::bitor,
                Op::Lt => Expr::lt,
                _ => return None,
            };
            build(expr(ours, left)?, expr(ours, right)?)
        }
        _ => return None,
    })
}
