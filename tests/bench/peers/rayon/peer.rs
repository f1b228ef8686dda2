//! Rayon, as a static library that defines the `peer` of common/peer.h.
//! Urgent jobs get a second pool of one thread.

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::cell::RefCell;
use std::os::raw::{c_char, c_int, c_uint};
use std::thread::{self, JoinHandle};

// Arguments are pointers that are only passed on, so they are held as integers, which are `Send`.
type JobFn = unsafe extern "C" fn(usize) -> c_int;
type RangeFn = unsafe extern "C" fn(usize, usize, usize) -> c_int;
type Absent = Option<extern "C" fn()>;

extern "C" {
    fn tally_job(arg: usize) -> c_int;
    fn param_size(key: *const c_char, fallback: usize) -> usize;
}

#[derive(Default)]
struct Pools {
    pools: Vec<ThreadPool>,
    threads: Vec<JoinHandle<()>>,
}

thread_local!(static POOLS: RefCell<Pools> = RefCell::default());

fn param(key: &str, fallback: usize) -> usize {
    let key = format!("{key}\0");
    unsafe { param_size(key.as_ptr().cast(), fallback) }
}

fn tally(number: usize) {
    unsafe { tally_job(number) };
}

fn with_pool<R>(urgent: bool, body: impl FnOnce(&ThreadPool) -> R) -> R {
    POOLS.with(|all| body(&all.borrow().pools[usize::from(urgent)]))
}

fn add_pool(all: &mut Pools, threads: usize) {
    let pool = ThreadPoolBuilder::new()
        .num_threads(threads)
        .spawn_handler(|worker| {
            all.threads.push(thread::spawn(|| worker.run()));
            Ok(())
        })
        .build();
    all.pools.push(pool.expect("the pool starts"));
}

extern "C" fn start(threads: c_uint, urgent: bool) {
    POOLS.with(|all| {
        add_pool(&mut all.borrow_mut(), threads as usize);
        if urgent {
            add_pool(&mut all.borrow_mut(), 1);
        }
    });
}

extern "C" fn stop() {
    let Pools { pools, threads } = POOLS.with(RefCell::take);
    drop(pools);
    for thread in threads {
        thread.join().expect("a worker ends cleanly");
    }
}

extern "C" fn post(job: JobFn, arg: usize, urgent: bool) {
    with_pool(urgent, |pool| {
        pool.spawn(move || {
            unsafe { job(arg) };
        })
    });
}

extern "C" fn submit(count: usize) {
    let spawn_all = |scope: &rayon::Scope| (0..count).for_each(|i| scope.spawn(move |_| tally(i)));
    with_pool(false, |pool| match param("joins", 0) {
        0 => pool.in_place_scope(spawn_all),
        _ => pool.scope(spawn_all),
    });
}

extern "C" fn roundtrip(count: usize) {
    with_pool(false, |pool| {
        (0..count).for_each(|i| pool.install(|| tally(i)))
    });
}

fn fib_join(n: c_uint) -> u64 {
    if n < 2 {
        return n.into();
    }
    let (left, right) = rayon::join(|| fib_join(n - 1), || fib_join(n - 2));
    left + right
}

extern "C" fn fib(n: c_uint) -> u64 {
    with_pool(false, |pool| pool.install(|| fib_join(n)))
}

extern "C" fn loops(repeats: usize, count: usize, body: RangeFn) {
    with_pool(false, |pool| {
        let ranges = pool.current_num_threads() * param("split", 1);
        let size = (count + ranges - 1) / ranges;
        let run_range = |range: usize| {
            unsafe { body(0, count.min(range * size), count.min((range + 1) * size)) };
        };
        pool.install(|| {
            for _ in 0..repeats {
                let all = (0..ranges).into_par_iter();
                all.with_max_len(1).for_each(run_range);
            }
        })
    });
}

#[repr(C)]
pub struct Peer {
    start: extern "C" fn(c_uint, bool),
    stop: extern "C" fn(),
    host_posts: Absent,
    post: extern "C" fn(JobFn, usize, bool),
    submit: extern "C" fn(usize),
    roundtrip: extern "C" fn(usize),
    port: Absent,
    fib: extern "C" fn(c_uint) -> u64,
    loops: extern "C" fn(usize, usize, RangeFn),
    graph: Absent,
    workloads: Absent,
}

#[export_name = "peer"]
pub static PEER: Peer = Peer {
    start,
    stop,
    host_posts: None,
    post,
    submit,
    roundtrip,
    port: None,
    fib,
    loops,
    graph: None,
    workloads: None,
};
