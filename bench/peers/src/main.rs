//! What it costs a Rust host to start a small compiled program, and to be called by one. Prints nanoseconds as JSON.
//!
//! Every start is isolated from the last: a new run, a new Lua state, a new Rhai scope. `mlua, shared state` is not.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Does its work so many times, and gives a checksum.
type Work = Box<dyn Fn(i64) -> Result<i64>>;

const ROUNDS: usize = 15;

fn repeat(price: impl Fn(i64) -> Result<i64> + 'static) -> Work {
    Box::new(move |times| (0..times).map(|count| price(black_box(count % 10))).sum())
}

fn starts() -> Result<Vec<(&'static str, Work)>> {
    let program = llmol::Engine::default().load(include_str!("../../workloads/embedding/price.jsonl"))?;

    let lua_text = "local cents = ... * 250; if cents > 1000 then return cents - cents // 10 end; return cents";
    let lua = mlua::Lua::new();
    let function = lua.load(lua_text).into_function()?;
    let bytecode = function.dump(true);

    let rhai = rhai::Engine::new();
    let tree = rhai.compile("let cents = input * 250; if cents > 1000 { return cents - cents / 10; } cents")?;

    Ok(vec![
        ("llmol", repeat(move |count| Ok(program.call(&count)?))),
        ("mlua", repeat(move |count| Ok(mlua::Lua::new().load(&bytecode).call(count)?))),
        ("mlua, shared state", repeat(move |count| Ok((&lua, function.call(count)?).1))),
        ("rhai", repeat(move |count| Ok(rhai.eval_ast_with_scope(rhai::Scope::new().push("input", count), &tree)?))),
    ])
}

fn calls() -> Result<Vec<(&'static str, Work)>> {
    let add = llmol::Method::new("host.add(a: int, b: int) -> int", "The sum.", |a: i64, b: i64| Ok(a + b));
    let engine = llmol::Engine::builder().method(add.read())?.build();
    let program = engine.load(include_str!("../../workloads/embedding/calls.jsonl"))?;

    let lua = mlua::Lua::new();
    lua.globals().set("add", lua.create_function(|_, (a, b): (i64, i64)| Ok(a + b))?)?;
    let function =
        lua.load("local total = 0; for i = 0, ... - 1 do total = add(total, i) end; return total").into_function()?;

    let mut rhai = rhai::Engine::new();
    rhai.register_fn("add", |a: i64, b: i64| a + b);
    let tree = rhai.compile("let total = 0; for i in 0..input { total = add(total, i); } total")?;

    Ok(vec![
        ("llmol", Box::new(move |times| Ok(program.call(&times)?))),
        ("mlua", Box::new(move |times| Ok((&lua, function.call(times)?).1))),
        ("rhai", Box::new(move |times| Ok(rhai.eval_ast_with_scope(rhai::Scope::new().push("input", times), &tree)?))),
    ])
}

/// The best round of each. They take turns, and must agree.
fn time(name: &str, works: &[(&str, Work)], times: i64) -> Result<()> {
    let (mut best, checksum) = (vec![f64::MAX; works.len()], works[0].1(times)?);
    for _ in 0..ROUNDS {
        for ((engine, work), best) in works.iter().zip(&mut best) {
            let began = Instant::now();
            assert_eq!(work(times)?, checksum, "{engine}");
            *best = best.min(began.elapsed().as_nanos() as f64 / times as f64);
        }
    }
    for ((engine, _), best) in works.iter().zip(best) {
        println!(r#"{{"work":"{name}","engine":"{engine}","ns":{best:.1}}}"#);
    }
    Ok(())
}

/// Arguments name the only engines to time, for a profiler.
fn main() -> Result<()> {
    let only = Vec::from_iter(std::env::args().skip(1));
    for (name, mut works, times) in [("start", starts()?, 5_000), ("call", calls()?, 100_000)] {
        works.retain(|(engine, _)| only.is_empty() || only.iter().any(|wanted| wanted == engine));
        time(name, &works, times)?;
    }
    Ok(())
}
