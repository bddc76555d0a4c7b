//! Kernels a second from source to loadable code object, in one process: `cargo bench -p hsaco --bench build [-- SOURCE]`.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use hsaco::asm::Assembler;
use hsaco::link::Linker;

const EXAMPLE: &[u8] = include_bytes!("../../../examples/scale.s");
const DURATION: Duration = Duration::from_secs(2);

/// How often a second these threads together do the work.
fn rate(threads: usize, work: &(dyn Fn() + Sync)) -> f64 {
    let start = Instant::now();
    let repeat = || std::iter::repeat_with(work).take_while(|()| start.elapsed() < DURATION).count() + 1;
    let count: usize = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(repeat)).collect();
        workers.into_iter().map(|worker| worker.join().expect("the work has succeeded before")).sum()
    });
    count as f64 / start.elapsed().as_secs_f64()
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().skip(1).find(|word| !word.starts_with("--"));
    let source = path.map_or(Ok(EXAMPLE.into()), std::fs::read)?;
    let (assembler, linker) = (Assembler::new(), Linker::new());
    let object = assembler.assemble("source", &source)?.object;
    linker.link(&[("object", &object)])?;
    let jobs: [(&str, &(dyn Fn() + Sync)); 3] = [
        ("assemble", &|| drop(black_box(assembler.assemble("source", &source)))),
        ("link", &|| drop(black_box(linker.link(&[("object", &object)])))),
        ("build", &|| drop(black_box(linker.build(&assembler, &[("source", &source)])))),
    ];
    let cores = std::thread::available_parallelism()?.get();
    for (name, work) in jobs {
        println!("{name:8} {:8.0} a second on one thread, {:8.0} on {cores}", rate(1, work), rate(cores, work));
    }
    Ok(())
}
