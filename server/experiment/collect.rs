//! Taking a finished execution's files into the project. Every function here blocks.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    results::{self, MAX_RESULTS_BYTES, SHAPE},
    runner::{Execution, Setup, Variant},
    sweep,
};
use crate::{
    sandbox::Ending,
    store::folder::{Folder, open_regular},
    study::record::{Code, FileRef, Measurements, Reason, Run},
    text::{clip, tail},
};

/// Written last, so that it marks an execution that a restart need not repeat.
const RECORD: &str = ".finished.json";
const MAX_FILES: usize = 200;
/// What a sweep's joined log keeps of each point's.
const POINT_LOG_BYTES: usize = 16 * 1024;

#[derive(Serialize, Deserialize)]
pub struct Record {
    key: String,
    run: Run,
}

impl Execution {
    pub fn recorded(&self) -> Option<Record> {
        let store = &self.setup.store;
        let record: Record = serde_json::from_slice(&fs::read(store.path(&self.path).join(RECORD)).ok()?).ok()?;
        let intact = |file: &FileRef| store.describe(&file.path).is_ok_and(|found| found == *file);
        (record.key == self.key() && record.run.files.iter().all(intact)).then_some(record)
    }

    /// No process of the run is alive by now, so nothing can swap a file while it is read.
    pub fn collect(&self, place: &Path, ending: Ending) -> Result<Record> {
        let setup = &self.setup;
        let work = Folder::open(&place.join("work"))?;
        let log = setup.interpreter.log(place);
        // An unfinished try may have left files here.
        drop(fs::remove_dir_all(setup.store.path(&self.path)));

        let mut run = Run { seconds: ending.seconds, ..Run::default() };
        let mut outputs = self.outputs(&work);
        match ending.failure {
            Some(reason) => run.failure = Some(explain(reason, &log)),
            None if outputs.len() > MAX_FILES => {
                let message = format!("the run wrote {} files, and the limit is {MAX_FILES}", outputs.len());
                run.failure = Some(Reason::new(Code::Files, message));
            }
            None => match read_results(&work, &setup.subject.design.timing) {
                Ok(measurements) => run.measurements = measurements,
                Err(message) => run.failure = Some(Reason::new(Code::Results, message)),
            },
        }
        if run.failure.as_ref().is_some_and(|reason| [Code::Disk, Code::Files].contains(&reason.code)) {
            outputs.clear();
        }
        outputs.truncate(MAX_FILES);
        run.files = setup.store_basics(&self.path, &json!(self.params), &log)?;
        run.files.extend(self.keep(&work, &outputs).with_context(|| format!("cannot write to {}", self.path))?);

        let record = Record { key: self.key(), run };
        setup.store.store(&format!("{}/{RECORD}", self.path), &serde_json::to_vec(&record)?)?;
        Ok(record)
    }

    /// The regular files that the script wrote, those at the top first.
    fn outputs(&self, work: &Folder) -> Vec<String> {
        let is_input = |path: &String| path == "params.json" || self.inputs().any(|input| input.path == *path);
        let is_portable = |path: &String| path.len() < 200 && !path.contains(|c: char| c.is_control() || c == '\\');
        let mut outputs = work.list("");
        outputs.retain(|path| !is_input(path) && is_portable(path));
        outputs.sort_by_key(|path| path.contains('/'));
        outputs
    }

    fn keep(&self, work: &Folder, outputs: &[String]) -> Result<Vec<FileRef>> {
        let store = &self.setup.store;
        let (mut kept, mut folders) = (Vec::new(), BTreeSet::new());
        for output in outputs {
            let Ok(mut source) = open_regular(&work.path(output)) else { continue };
            let top = output.split('/').next().unwrap_or_default().to_lowercase();
            let taken = ["log.txt", "environment.json", "params.json"].contains(&top.as_str());
            let path = format!("{}/{}{output}", self.path, if taken { "script-" } else { "" });
            let target = store.path(&path);
            target.parent().map(fs::create_dir_all).transpose()?;
            let mut copy = File::create(&target)?;
            io::copy(&mut source, &mut copy)?;
            copy.sync_data()?;
            folders.extend(target.ancestors().skip(1).take(output.matches('/').count()).map(Path::to_owned));
            kept.push(path);
        }
        for folder in folders {
            File::open(folder)?.sync_all()?;
        }
        kept.iter().map(|path| store.describe(path)).collect()
    }
}

impl Setup {
    fn store_basics(&self, path: &str, params: &Value, log: &str) -> Result<Vec<FileRef>> {
        let environment = json!({
            "system": format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
            "sandbox": self.interpreter.sandbox.name(),
            "versions": self.subject.screening.installed,
        });
        Ok(vec![
            self.store.store(&format!("{path}/params.json"), format!("{params:#}\n").as_bytes())?,
            self.store.store(&format!("{path}/log.txt"), log.as_bytes())?,
            self.store.store(&format!("{path}/environment.json"), format!("{environment:#}\n").as_bytes())?,
        ])
    }

    /// Makes one run of its executions. A sweep gets joined files of its own, listed before those of its points.
    pub fn join(&self, variant: &Variant, points: &[Record]) -> Result<Run> {
        let name = variant.name.clone();
        let Some((axis, values)) = self.subject.design.sweep.first_key_value() else {
            return Ok(Run { name, ..points.first().context("the run left no record")?.run.clone() });
        };
        let path = format!("{}/{name}", self.prefix);
        let mut run = Run { name, ..Run::default() };
        let mut log = String::new();
        for (Record { run: point, .. }, value) in points.iter().zip(values) {
            let own_log = point.file("log.txt").map(|file| self.store.read_text(&file.path)).transpose()?;
            log += &format!("== {axis} = {value}\n{}\n", tail(&own_log.unwrap_or_default(), POINT_LOG_BYTES));
            run.seconds += point.seconds;
            if let (None, Some(reason)) = (&run.failure, &point.failure) {
                run.failure = Some(Reason::new(reason.code, format!("at {axis} = {value}, {reason}")));
            }
        }
        let mut params = variant.params.clone();
        params.insert(axis.clone(), json!(values));
        run.files = self.store_basics(&path, &Value::Object(params), &log)?;
        if run.failure.is_none() {
            let measured: Vec<&Measurements> = points.iter().map(|point| &point.run.measurements).collect();
            run.measurements = sweep::join(axis, values, &measured);
            let results = json!({"measurements": run.measurements});
            run.files.push(self.store.store(&format!("{path}/results.json"), format!("{results}\n").as_bytes())?);
        }
        run.files.extend(points.iter().flat_map(|point| point.run.files.clone()));
        Ok(run)
    }
}

fn read_results(work: &Folder, timings: &[String]) -> Result<Measurements, String> {
    let mut bytes = Vec::new();
    let file = open_regular(&work.path("results.json"));
    match file.and_then(|file| file.take(MAX_RESULTS_BYTES as u64 + 1).read_to_end(&mut bytes)) {
        Ok(_) => results::parse(&bytes, timings),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(format!("the script wrote no results.json; write it as {SHAPE}"))
        }
        Err(_) => Err("results.json must be a regular file, not a link, a pipe or a folder".to_owned()),
    }
}

/// Adds Python's last words to a plain failure, and tells when they mean that a cap was met.
fn explain(reason: Reason, log: &str) -> Reason {
    let last = log.lines().rfind(|line| !line.trim().is_empty()).map(|line| clip(line.trim(), 300));
    match last.filter(|_| reason.code == Code::Exit) {
        Some(last) if last.contains("MemoryError") => {
            Reason::new(Code::Memory, format!("the run met its memory limit ({last}); hold less at once"))
        }
        Some(last) => Reason::new(Code::Exit, format!("{reason}: {last}")),
        None => reason,
    }
}
