//! A lineage as a tree, as Mermaid and as DOT. Names and text are an attacker's, and stay text in each.

use std::fmt;

use crate::{Lineage, LineageNode, MemoryState, visible};

/// How much of a memory's text a label shows.
const SHOWN: usize = 70;

impl fmt::Display for LineageNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory { name, authority, state, text } => {
                write!(f, "memory {} ({authority}", visible(name.as_str()))?;
                if *state != MemoryState::Live {
                    write!(f, ", {state}")?;
                }
                let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
                let start: String = text.chars().take(SHOWN).collect();
                let (colon, more) = (
                    if text.is_empty() { "" } else { ": " },
                    if start.len() < text.len() { "…" } else { "" },
                );
                write!(f, "){colon}{}{more}", visible(&start))
            }
            Self::Session { name } => write!(f, "session {}", visible(name.as_str())),
            Self::Source { name } => write!(f, "source {}", visible(name.as_str())),
            Self::User { name } => write!(f, "user {}", visible(name.as_str())),
        }
    }
}

impl fmt::Display for Lineage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = vec![false; self.nodes.len()];
        // Each is a node, what goes before it, and what goes before the lines under it.
        let mut waiting = vec![(0, String::new(), String::new())];
        while let Some((place, branch, indent)) = waiting.pop() {
            let (Some(node), Some(shown)) = (self.nodes.get(place), shown.get_mut(place)) else {
                continue;
            };
            let origins: Vec<_> = self
                .edges
                .iter()
                .filter(|(heir, _)| *heir == place)
                .map(|(_, origin)| *origin)
                .collect();
            if std::mem::replace(shown, true) && !origins.is_empty() {
                writeln!(f, "{branch}{node} (see above)")?;
                continue;
            }
            writeln!(f, "{branch}{node}")?;
            for (from_last, origin) in origins.into_iter().rev().enumerate() {
                let (corner, side) =
                    if from_last == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
                waiting.push((origin, format!("{indent}{corner}"), format!("{indent}{side}")));
            }
        }
        if self.truncated {
            writeln!(f, "… cut off at {} nodes. All its sources:", self.nodes.len())?;
            self.sources
                .iter()
                .try_for_each(|source| writeln!(f, "  {}", visible(source.as_str())))?;
        }
        Ok(())
    }
}

impl Lineage {
    /// A Mermaid flowchart, from the sources to the memory.
    pub fn to_mermaid(&self) -> String {
        // Mermaid reads HTML, Markdown and directives in a label, so all but plain characters go as entity codes.
        let escape = |c: char| {
            if c.is_alphanumeric() || " .,()-".contains(c) {
                c.into()
            } else {
                format!("#{};", u32::from(c))
            }
        };
        let node = |place, label: &str| {
            format!("    n{place}[\"{}\"]\n", label.chars().map(escape).collect::<String>())
        };
        format!("flowchart LR\n{}", self.lines(node, "-->"))
    }

    /// A Graphviz graph, from the sources to the memory.
    pub fn to_dot(&self) -> String {
        let escape =
            |label: &str| label.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let node = |place, label: &str| format!("    n{place} [label=\"{}\"]\n", escape(label));
        format!(
            "digraph why {{\n    rankdir=LR\n    node [shape=box]\n{}}}\n",
            self.lines(node, "->")
        )
    }

    fn lines(&self, node: impl Fn(usize, &str) -> String, arrow: &str) -> String {
        let nodes =
            self.nodes.iter().enumerate().map(|(place, label)| node(place, &label.to_string()));
        nodes
            .chain(
                self.edges.iter().map(|(heir, origin)| format!("    n{origin} {arrow} n{heir}\n")),
            )
            .collect()
    }
}
