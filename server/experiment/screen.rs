//! Screening: `python/screen.py` parses the script and the modules that it imports, without running them.

use std::fs;

use anyhow::{Context, Result, bail};

use super::{Screening, Workbench};
use crate::{
    runtime::blocking,
    store::folder::Folder,
    study::record::{Code, Reason},
    text::{one_line, tail},
};

const MAX_SCRIPT_BYTES: usize = 256 * 1024;

impl Workbench {
    pub async fn screen(&self, folder: &Folder, code: &str) -> Result<Screening> {
        if code.len() > MAX_SCRIPT_BYTES {
            let message = format!("the script is over {} kB; put data in data/ as inputs", MAX_SCRIPT_BYTES / 1024);
            return Ok(refused(Code::ScriptSize, message));
        }
        let interpreter = self.interpreter().await?;
        let (python, folder, code) = (interpreter.clone(), folder.clone(), code.to_owned());
        let (place, confined) = blocking(move || {
            let (place, confined) = python.prepare_own(include_str!("python/screen.py"))?;
            // The sources travel as data, so that no module of the project can be imported by accident.
            let modules = folder.list("lib").into_iter().filter(|path| path.ends_with(".py"));
            let mut sources = serde_json::Map::new();
            sources.extend(modules.filter_map(|path| folder.read_text(&path).ok().map(|text| (path, text.into()))));
            sources.insert("script.py".into(), code.into());
            fs::write(confined.folder.join("sources.json"), serde_json::to_vec(&sources)?)?;
            anyhow::Ok((place, confined))
        })
        .await?;
        let failure = interpreter.sandbox.run(&confined).await?.failure;
        blocking(move || match failure {
            None => {
                let report = fs::read(confined.folder.join("screening.json")).context("screening left no report")?;
                Ok(serde_json::from_slice(&report)?)
            }
            Some(reason) if reason.code == Code::Exit => bail!(
                "Python does not work inside the sandbox ({}); run `warrant setup`, or set WARRANT_PYTHON to another",
                tail(&one_line(&interpreter.log(place.path())), 300)
            ),
            Some(reason) => Ok(refused(Code::Syntax, format!("the script could not be parsed: {reason}"))),
        })
        .await
    }
}

fn refused(code: Code, message: String) -> Screening {
    Screening { reasons: vec![Reason::new(code, message)], ..Screening::default() }
}
