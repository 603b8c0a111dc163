//! A parsed HTML or XML document. Invariant: no tree is deeper than `MAX_DEPTH`, so it is safe to walk by recursion.

use anyhow::{Error, Result, anyhow, bail};

const MAX_DEPTH: usize = 400;
pub const MAX_NODES: u32 = 3_000_000;

pub enum Node {
    Words(String),
    Element(Element),
}

/// Names of elements and attributes are in lower case, without the prefix of a namespace.
pub struct Element {
    pub name: String,
    /// Where it starts in an XML file. The HTML parser does not tell, and leaves 0.
    pub line: usize,
    pub attributes: Vec<(String, String)>,
    pub children: Vec<Node>,
}

pub fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        bail!("nests its elements more than {MAX_DEPTH} deep; attach the paper's PDF, or save it as plain text");
    }
    Ok(())
}

pub fn too_many_nodes() -> Error {
    anyhow!("has more than {} million elements and runs of text; attach it in parts", MAX_NODES / 1_000_000)
}

impl Element {
    pub fn named(name: &str) -> Self {
        let local_name = name.rsplit_once(':').map_or(name, |(_, local_name)| local_name);
        Self { name: local_name.to_ascii_lowercase(), line: 0, attributes: Vec::new(), children: Vec::new() }
    }

    /// Empty when the element has no such attribute.
    pub fn attribute(&self, name: &str) -> &str {
        self.attributes.iter().find(|attribute| attribute.0 == name).map_or("", |attribute| attribute.1.as_str())
    }

    pub fn elements(&self) -> impl Iterator<Item = &Element> {
        self.children.iter().filter_map(|child| match child {
            Node::Element(element) => Some(element),
            Node::Words(_) => None,
        })
    }

    pub fn child(&self, name: &str) -> Option<&Element> {
        self.elements().find(|element| element.name == name)
    }

    /// The first element of this name at any depth.
    pub fn find(&self, name: &str) -> Option<&Element> {
        self.elements().find_map(|element| if element.name == name { Some(element) } else { element.find(name) })
    }

    /// The elements of this name at any depth, but not those inside one of them.
    pub fn find_all(&self, name: &str) -> Vec<&Element> {
        let mut found = Vec::new();
        for element in self.elements() {
            if element.name == name {
                found.push(element);
            } else {
                found.extend(element.find_all(name));
            }
        }
        found
    }

    /// The words that stand directly in this element, as typed.
    pub fn own_words(&self) -> String {
        let mut text = String::new();
        for child in &self.children {
            if let Node::Words(words) = child {
                text.push_str(words);
            }
        }
        text
    }
}
