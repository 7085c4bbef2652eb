//! PostgreSQL for tests in other languages.
//!
//! For each line that it reads, it prints the URL of a new store, as a role with a replica's rights. The
//! server and its data go when the input ends.

use memwarden_testkit::Server;

fn main() {
    let server = Server::new(&["fsync=off"]).started();
    for _ in std::io::stdin().lines().map_while(Result::ok) {
        println!("{}", Server::url("replica", server.port, &server.store().keep()));
    }
}
