//! Copies stdin to stdout, without the values of the variables that `./.env.json` names.

use std::io::{self, Read, Write};
use std::{env, fs};

use heimdall_guard_secret::Redactor;
use serde_json::{Map, Value};

fn main() -> io::Result<()> {
    let listed: Map<String, Value> = match fs::read(".env.json") {
        Ok(json) => serde_json::from_slice(&json)?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => Map::new(),
        Err(error) => return Err(error),
    };
    let mut redactor = Redactor::new(listed.keys().filter_map(|name| env::var(name).ok()));
    let (mut stdin, mut stdout) = (io::stdin().lock(), io::stdout().lock());
    let (mut chunk, mut out) = (vec![0; 64 * 1024], Vec::new());
    loop {
        let length = stdin.read(&mut chunk)?;
        if length == 0 {
            redactor.finish(&mut out);
            return stdout.write_all(&out);
        }
        redactor.push(chunk.get(..length).unwrap_or_default(), &mut out);
        stdout.write_all(&out)?;
        stdout.flush()?;
        out.clear();
    }
}
