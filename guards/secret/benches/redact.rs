//! The redactor's speed on several kinds of text, and the cost of building it and the guard.

use std::hint::black_box;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use heimdall_guard_core::{Analysis, Guard, ToolCall, World};
use heimdall_guard_secret::{Redactor, Secret};

const SIZE: usize = 16 << 20;
const SOURCE: &str = concat!(include_str!("../src/redact/dump.rs"), include_str!("../src/guard.rs"));
const COMMAND: &str = "cd packages/api && NODE_ENV=test npm run build -- --filter core 2>&1 | tail -n 40 && \
    git diff --stat HEAD~1 -- src/server.ts README.md && grep -rn TODO src/routes | head -n 20";

fn noise(seed: usize, length: usize) -> Vec<u8> {
    let mix = |state: u64| (state ^ state >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (0..length).map(|index| (mix(mix(mix((seed << 8 | index) as u64 + 1))) >> 56) as u8).collect()
}

fn hex(bytes: &[u8], group: usize) -> String {
    let digits = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    bytes.chunks(group).map(digits).collect::<Vec<_>>().join(" ")
}

fn fastest<T>(repeats: u32, mut work: impl FnMut() -> T) -> Duration {
    let round = |_| {
        let start = Instant::now();
        (0..repeats).for_each(|_| drop(black_box(work())));
        start.elapsed() / repeats
    };
    (0..7).map(round).min().unwrap_or_default()
}

fn main() {
    let secret = |n: usize| if n.is_multiple_of(2) { hex(&noise(n, 20), 20) } else { STANDARD.encode(noise(n, 32)) };
    let secrets: Vec<_> = (SIZE..SIZE + 20).map(secret).collect();
    let redactor = Redactor::new(&secrets);
    let text_column = |n| {
        noise(n, 16)
            .iter()
            .map(|byte| if byte.is_ascii_graphic() { char::from(*byte) } else { '.' })
            .collect::<String>()
    };
    let lines: [(&str, &dyn Fn(usize) -> String); 11] = [
        ("logs", &|n| {
            format!(
                "2025-03-01T12:00:{:02}Z INFO GET https://example.com/v1/items/{n} status=200 id={}\n",
                n % 60,
                hex(&noise(n, 8), 8)
            )
        }),
        ("source code", &|_| SOURCE.into()),
        ("checksums", &|n| format!("{}  file-{n}\n", hex(&noise(n, 32), 32))),
        ("xxd -p", &|n| hex(&noise(n, 30), 30) + "\n"),
        ("xxd", &|n| format!("{:08x}: {}  {}\n", n * 16, hex(&noise(n, 16), 2), text_column(n))),
        ("hexdump -C", &|n| {
            format!("{:08x}  {}  {}  |{}|\n", n * 16, hex(&noise(n, 8), 1), hex(&noise(n + 1, 8), 1), text_column(n))
        }),
        ("base64", &|n| STANDARD.encode(noise(n, 57)) + "\n"),
        ("hostile: names", &|_| "TOKEN=".into()),
        ("hostile: keywords", &|_| "key".into()),
        ("hostile: prefixes", &|_| "eyJ.".into()),
        ("hostile: near misses", &|n| {
            secrets.get(n % 20).and_then(|secret| secret.get(..30)).unwrap_or_default().into()
        }),
    ];
    for (name, line) in lines {
        let size = if name.starts_with("hostile") { SIZE / 16 } else { SIZE };
        let text: Vec<u8> = (0..).flat_map(|n| line(n).into_bytes()).take(size).collect();
        let time = fastest(1, || {
            let (mut stream, mut out) = (redactor.clone(), Vec::new());
            for chunk in text.chunks(64 * 1024) {
                stream.push(chunk, &mut out);
                black_box(&mut out).clear();
            }
        });
        println!("{name:<26}{:>6.0} MB/s", size as f64 / 1e6 / time.as_secs_f64());
    }
    println!("Redactor::new, 20 secrets {:>9.1?}", fastest(100, || Redactor::new(&secrets)));
    println!("Redactor::new, none       {:>9.1?}", fastest(100, || Redactor::new([""; 0])));

    let names =
        || ["DB_URL".to_owned()].into_iter().chain(('A'..='S').map(|letter| format!("{letter}PP_DEPLOY_TOKEN")));
    let (guard, world, input) = (Secret::new(names()), World::sample(), ToolCall::shell(COMMAND));
    let mut analysis = Analysis::new(&world);
    let call = analysis.lower(&input);
    println!("Secret::new, 20 names     {:>9.1?}", fastest(1000, || Secret::new(names())));
    println!("Secret::check             {:>9.1?}", fastest(10_000, || guard.check(black_box(&call))));
}
