//! The scales on which text, calls and decisions are placed.

use crate::keywords;

keywords! {
    /// How far text may be relied on, from weakest to strongest. It is relative to the reader.
    Authority, "an authority" {
        /// The web, mail, documents, tool results, other users: anything not declared otherwise.
        External = "external",
        /// Tools and sources that the policy names, and what a curator shared or confirmed.
        Trusted = "trusted",
        /// What the session's user typed, and the source `system`.
        User = "user",
        /// A memory of this user's that they saw and confirmed.
        Confirmed = "confirmed",
    }
}

keywords! {
    /// How much harm a call can do.
    Risk, "a risk" {
        /// Needs no support, by default.
        Low = "low",
        /// Needs `trusted` support, by default.
        Medium = "medium",
        /// Needs `user` support, by default.
        High = "high",
    }
}

keywords! {
    /// What the gate says of a call.
    Decision, "a decision" {
        /// Run it.
        Allow = "allow",
        /// Do not run it; ask a person.
        Confirm = "confirm",
        /// Do not run it.
        Deny = "deny",
    }
}
