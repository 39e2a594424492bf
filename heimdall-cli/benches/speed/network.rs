//! What rules by host and stand-ins cost, on a network of the benchmark's own. With `srt` on `PATH`, it runs too.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::measure::{race, rounds};
use crate::support::{HEIMDALL, Home};

/// Set in the copy of this program that has that network.
pub(crate) const IS_INSIDE: &str = "HEIMDALL_BENCH_NETWORK";
const SET_UP: &str = r#"
ip link set lo up
ip address add 10.9.0.1 dev lo
printf '127.0.0.1 localhost\n10.9.0.1 files.test\n' > hosts
mount --bind hosts /etc/hosts
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=root -keyout root.key -out root.crt 2> /dev/null
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=site -keyout site.key -out site.crt -CA root.crt \
    -CAkey root.key -addext basicConstraints=CA:false -addext subjectAltName=DNS:files.test 2> /dev/null
cat /etc/ssl/certs/ca-certificates.crt root.crt > roots
mount --bind roots /etc/ssl/certs/ca-certificates.crt
node -e 'const large = crypto.randomBytes(256 << 20);
https.createServer({ key: fs.readFileSync("site.key"), cert: fs.readFileSync("site.crt") },
    (request, response) => response.end(request.url == "/large" ? large : "small")).listen(443)' &
until curl -so /dev/null https://files.test; do sleep 0.1; done
"$0""#;

pub(crate) fn all() {
    let home = Home::new();
    let mut isolated = home.command("unshare");
    isolated.args(["--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc", "bash", "-ec", SET_UP]);
    isolated.arg(std::env::current_exe().unwrap()).env("PATH", std::env::var_os("PATH").unwrap());
    assert!(isolated.env(IS_INSIDE, "1").status().unwrap().success());
}

fn home_with(sandbox: &Value) -> Home {
    let home = Home::new();
    home.write("~/.config/heimdall/config.json", json!({ "sandbox": sandbox }).to_string());
    home
}

pub(crate) fn measure() {
    let (lists, owners) = (json!({ "allow": ["files.test"] }), json!({ "ACME_TOKEN": { "hosts": ["files.test"] } }));
    let homes = [
        json!({}),
        json!({ "network": lists }),
        json!({ "secrets": owners }),
        json!({ "network": lists, "secrets": owners }),
    ];
    let homes = homes.each_ref().map(home_with);
    let peer = Home::new();
    let files = json!({ "denyRead": [], "allowWrite": ["."], "denyWrite": [] });
    peer.write(
        "~/.srt-settings.json",
        json!({ "network": { "allowedDomains": ["files.test", "10.9.0.1"], "deniedDomains": [] }, "filesystem": files })
            .to_string(),
    );
    let curl = "curl -fsS -H \"Authorization: Bearer $ACME_TOKEN\"";
    for (name, count, line) in [
        ("start", 200, "true".to_owned()),
        ("256 MiB", 9, format!("{curl} https://files.test/large > /dev/null")),
        ("500 requests on one connection", 9, format!("{curl} 'https://files.test/[1-500]'")),
        ("20 new connections", 9, format!("{curl} -H 'Connection: close' 'https://files.test/[1-20]'")),
    ] {
        let mut commands = homes.each_ref().map(|home| home.command(HEIMDALL));
        commands
            .iter_mut()
            .for_each(|command| _ = command.args(["exec", "-c", &line]).env("ACME_TOKEN", "Zq8vK2mXp9Lr4TnB"));
        let [plain, rules, swap, both] = race(rounds(count, "/dev/null"), commands.each_mut());
        print!(
            "{name}: {:.1} ms; with rules {:.2} times, with a stand-in {:.2}, with both {:.2}",
            plain * 1e3,
            rules / plain,
            swap / plain,
            both / plain
        );
        let mut srt: Command = peer.command("srt");
        srt.env("PATH", std::env::var_os("PATH").unwrap()).args(["-c", &line]);
        if std::env::split_paths(&std::env::var_os("PATH").unwrap()).any(|folder| folder.join("srt").exists()) {
            print!("; srt {:.2}", race(rounds(5, "/dev/null"), [&mut srt])[0] / plain);
        }
        println!();
        // The kernel takes a while to clear namespaces away.
        std::thread::sleep(Duration::from_secs(1));
    }
}
