//! Writes hierarchies as `uiautomator dump` and the u2 server do.

use std::fmt::{self, Display, Formatter, Write};

use super::{Node, Window};

const DECLARATION: &str = "<?xml version='1.0' encoding='UTF-8' standalone='yes' ?>";

/// Text as Android's serialiser writes it in an attribute.
pub(crate) struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' => out.write_str("&amp;"),
            '<' => out.write_str("&lt;"),
            '>' => out.write_str("&gt;"),
            '"' => out.write_str("&quot;"),
            '\t' | '\n' | '\r' | '\u{10000}'.. => write!(out, "&#{};", u32::from(c)),
            ..' ' | '\u{fffe}' | '\u{ffff}' => out.write_char('.'),
            _ => out.write_char(c),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dumper {
    Uiautomator,
    U2 { max_depth: usize, active_only: bool },
}

/// A whole dump.
pub(super) struct Hierarchy<'a> {
    pub windows: &'a [Window],
    pub rotation: u8,
    pub api: u32,
    pub dumper: Dumper,
}

impl Display for Hierarchy<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(DECLARATION)?;
        self.new_line(out, 0)?;
        write!(out, "<hierarchy rotation=\"{}\"", self.rotation)?;
        let all = matches!(self.dumper, Dumper::U2 { active_only: false, .. });
        let windows: Vec<_> = self.windows.iter().filter(|window| all || window.active).collect();
        if windows.is_empty() {
            return out.write_str(" />");
        }
        out.write_char('>')?;
        windows.iter().try_for_each(|window| self.node(out, &window.root, &window.package, 0))?;
        self.new_line(out, 0)?;
        out.write_str("</hierarchy>")
    }
}

impl Hierarchy<'_> {
    fn new_line(&self, out: &mut Formatter, indent: usize) -> fmt::Result {
        if self.dumper == Dumper::Uiautomator {
            Ok(())
        } else {
            write!(out, "\r\n{}", "  ".repeat(indent))
        }
    }

    fn node(&self, out: &mut Formatter, node: &Node, package: &str, depth: usize) -> fmt::Result {
        let u2 = self.dumper != Dumper::Uiautomator;
        self.new_line(out, depth + 1)?;
        out.write_str(if is_unfriendly(node) { "<node NAF=\"true\"" } else { "<node" })?;
        let (text, id, description) =
            (Escaped(&node.text), Escaped(&node.resource_id), Escaped(&node.description));
        write!(
            out,
            " index=\"{}\" text=\"{text}\" resource-id=\"{id}\" class=\"{}\"",
            node.index,
            Escaped(&node.class)
        )?;
        write!(out, " package=\"{}\" content-desc=\"{description}\"", Escaped(package))?;
        for (name, value) in [
            (" checkable", node.checkable),
            (" checked", node.checked),
            (" clickable", node.clickable),
            (" enabled", node.enabled),
            (" focusable", node.focusable),
            (" focused", node.focused),
            (" scrollable", node.scrollable),
            (" long-clickable", node.long_clickable),
            (" password", node.password),
            (" selected", node.selected),
        ] {
            out.write_str(name)?;
            out.write_str(if value { "=\"true\"" } else { "=\"false\"" })?;
        }
        if u2 {
            out.write_str(" visible-to-user=\"true\"")?;
        }
        let bounds = node.bounds;
        write!(
            out,
            " bounds=\"[{},{}][{},{}]\"",
            bounds.left, bounds.top, bounds.right, bounds.bottom
        )?;
        if u2 || self.api > 34 {
            let order = if depth == 0 { 0 } else { node.index + 1 };
            write!(out, " drawing-order=\"{order}\" hint=\"{}\"", Escaped(&node.hint))?;
        }
        if u2 && self.api >= 30 {
            out.write_str(" display-id=\"0\"")?;
        }
        if node.children.is_empty()
            || matches!(self.dumper, Dumper::U2 { max_depth, .. } if depth >= max_depth)
        {
            return out.write_str(" />");
        }
        out.write_char('>')?;
        node.children.iter().try_for_each(|child| self.node(out, child, package, depth + 1))?;
        self.new_line(out, depth + 1)?;
        out.write_str("</node>")
    }
}

/// "Not accessibility friendly": it can be clicked, but nothing in it has a label.
fn is_unfriendly(node: &Node) -> bool {
    fn labelled(node: &Node) -> bool {
        !node.text.is_empty() || !node.description.is_empty() || node.children.iter().any(labelled)
    }
    node.clickable && node.enabled && !labelled(node)
}
