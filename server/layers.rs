//! Tests that the top-level modules form layers, and that the core is pure. It reads their source.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use crate::text::pattern;

/// The core, and all that it may import.
const PURE: [&str; 2] = ["study", "text"];

type Imports = BTreeMap<String, BTreeSet<String>>;

/// Each source file under `path`, without its comments and its tests.
fn sources(path: &Path) -> Vec<(String, String)> {
    if path.is_dir() {
        return std::fs::read_dir(path).unwrap().flat_map(|entry| sources(&entry.unwrap().path())).collect();
    }
    if path.extension().is_none_or(|extension| extension != "rs") || path.ends_with("tests.rs") {
        return Vec::new();
    }
    let text = std::fs::read_to_string(path).unwrap();
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    vec![(path.display().to_string(), pattern!(r"(?m)^\s*//.*$").replace_all(code, "").into_owned())]
}

fn modules() -> BTreeMap<String, Vec<(String, String)>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let entries = std::fs::read_dir(root.join("server")).unwrap().map(|entry| entry.unwrap().path());
    let named = |path: std::path::PathBuf| (path.file_stem().unwrap().to_string_lossy().into_owned(), sources(&path));
    entries.chain([root.join("web")]).map(named).filter(|(name, _)| name != "main" && name != "layers").collect()
}

/// The first word of every path from `root`, such as `a` and `c` in `root::{a::{b}, c}`.
fn children_of(root: &str, code: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for (place, prefix) in code.match_indices(&format!("{root}::")) {
        let (mut depth, mut begins_path) = (0, true);
        for token in pattern!(r"\w+|\S").find_iter(&code[place + prefix.len()..]).map(|token| token.as_str()) {
            match token {
                "{" => depth += 1,
                "}" => depth -= 1,
                "," => begins_path = depth == 1,
                _ if std::mem::take(&mut begins_path) => found.extend([token.to_owned()]),
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
    }
    found
}

fn imports() -> Imports {
    let of_module = |(name, files): (String, Vec<(String, String)>)| {
        let used = files.iter().flat_map(|(_, code)| children_of("crate", code)).filter(|used| *used != name);
        let used = used.collect();
        (name, used)
    };
    modules().into_iter().map(of_module).collect()
}

/// What is left when every module that rests only on lower ones is taken away.
fn tangle(mut imports: Imports) -> Imports {
    while let Some(lowest) = imports.iter().find(|(_, used)| used.iter().all(|used| !imports.contains_key(used))) {
        imports.remove(&lowest.0.clone());
    }
    imports
}

fn effects(code: &str) -> Vec<String> {
    let from_std = children_of("std", code).into_iter();
    let mut found: Vec<String> = from_std
        .filter(|name| ["env", "fs", "io", "net", "os", "process", "thread"].contains(&name.as_str()))
        .collect();
    let others = pattern!(r"\b(tokio|reqwest|libc|tempfile|e?print(ln)?!|Instant|SystemTime)|::(now|system)\(");
    found.extend(others.find_iter(code).map(|word| word.as_str().to_owned()));
    found
}

#[test]
fn no_modules_import_each_other() {
    assert!(imports()["stage"].contains("model"), "the imports were not read");
    assert_eq!(tangle(imports()), Imports::new());
}

#[test]
fn the_core_imports_nothing_else_and_has_no_effects() {
    let (imports, modules) = (imports(), modules());
    for name in PURE {
        assert!(imports[name].iter().all(|used| PURE.contains(&used.as_str())), "{name} imports {:?}", imports[name]);
        for (file, code) in &modules[name] {
            assert_eq!(effects(code), Vec::<String>::new(), "{file}");
        }
    }
}

#[test]
fn a_cycle_and_an_effect_would_be_found() {
    let mut imports = imports();
    imports.get_mut("study").unwrap().extend(children_of("crate", "use crate::{text::{a, b}, stage::run};"));
    assert!(tangle(imports).contains_key("study"));
    assert_eq!(effects("use std::{fmt, fs::File}; Timestamp::now()"), ["fs", "::now("]);
}
