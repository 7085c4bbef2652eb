//! Words that several of these commands print.

use memwarden::TenantId;

use crate::output::safe;

/// "1 memory", "2 memories".
pub fn memories(number: usize) -> String {
    format!("{number} {}", if number == 1 { "memory" } else { "memories" })
}

/// The line that tells how to undo a withdrawal. It leaves out `--db`, since a URL may hold a password.
pub fn how_to_undo(withdrawal: u64, tenant: &TenantId) -> String {
    let mut line = format!("To undo it: memwarden memory restore --withdrawal {withdrawal}");
    if *tenant != TenantId::default() {
        line +=
            &format!(" --tenant={}", safe(shlex::try_quote(tenant.as_str()).unwrap_or_default()));
    }
    line + " --db …"
}
