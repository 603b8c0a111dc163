//! What each phase would work on, if anything.

use std::collections::BTreeSet;

use crate::study::{
    record::*,
    state::{
        State,
        plan::{self, PlanTask},
    },
};

/// What the controller is told about the world outside the ledger.
#[derive(Clone, Debug, Default)]
pub struct World {
    pub can_search: bool,
    /// Experiments with a declared input that is not there yet.
    pub lacking_inputs: BTreeSet<ExperimentId>,
}

/// The claims and blocks that can be judged now, claims first. The others wait for a run or for their claims.
pub fn auditable(state: &State) -> impl Iterator<Item = Subject> {
    let settled = |id: &ExperimentId| {
        state.experiments.get(id).is_none_or(|found| !found.needs_run() && !found.needs_extra_runs())
    };
    let claims = state.pending_claims.iter().filter_map(|id| state.claims.get(id));
    let claims = claims.filter(move |claim| claim.experiments.iter().all(settled));
    let blocks = state.manuscript().filter(move |block| {
        block.review.status == Standing::Candidate
            && block.experiments.iter().all(settled)
            && !block.claims.iter().any(|id| state.pending_claims.contains(id))
    });
    claims.map(|claim| Subject::Claim(claim.id)).chain(blocks.map(|block| Subject::Block(block.id)))
}

/// The sections that have no paragraph yet, in the order in which they are best written.
pub fn missing_sections(state: &State) -> Vec<Section> {
    use Section::*;
    let computed = state.pace.results > 0
        && state.supported.iter().filter_map(|id| state.claims.get(id)).any(|claim| !claim.experiments.is_empty());
    let written = |section: Section| {
        let is_body = |content: &Content| matches!(content, Content::Paragraph { .. } | Content::Title { .. });
        state.section(section).any(|block| !block.review.is_rejected() && is_body(&block.content))
    };
    let order = [Results, Methods, Verification, Introduction, Discussion, Limitations, Conclusions, Abstract, Front];
    order.into_iter().filter(|section| !written(*section) && (computed || *section != Verification)).collect()
}

/// The phases in which something waits, as advice to the model.
pub fn waiting_work(state: &State) -> Vec<Phase> {
    let world = World::default();
    let tasks = Tasks::new(state, &world);
    Phase::ALL.iter().copied().filter(|phase| tasks.waiting(*phase).is_some()).collect()
}

pub struct Tasks<'a> {
    state: &'a State,
    world: &'a World,
    pub planned: Vec<PlanTask>,
}

impl<'a> Tasks<'a> {
    pub fn new(state: &'a State, world: &'a World) -> Self {
        let mut planned = plan::open_tasks(state.text(plan::FILE));
        planned.retain(|task| task.role.takes_plan_tasks());
        Self { state, world, planned }
    }

    /// The phase's first open task in the plan, else its default task.
    pub fn of(&self, phase: Phase) -> Option<Task> {
        self.waiting(phase).or_else(|| self.general(phase).filter(|_| Budget::allows_phase(self.state, phase)))
    }

    /// Work that somebody asked for, or that something in the project waits for.
    pub fn waiting(&self, phase: Phase) -> Option<Task> {
        if !Budget::allows_phase(self.state, phase) {
            return None;
        }
        let planned = self.planned.iter().find(|task| task.role.phase() == phase && self.has_input(task.role));
        planned.map(|task| Task::new(task.role, Focus::Plan, &task.text)).or_else(|| match phase {
            Phase::LiteratureSearch => self.literature(),
            Phase::OpenQuestionMap | Phase::Hypothesis => None,
            Phase::ExperimentDesign => self.state.untested.get_min().map(|id| {
                Task::new(
                    Role::Designer,
                    Focus::Hypothesis(*id),
                    format!("Design an experiment that could refute {id}."),
                )
            }),
            Phase::CodeExperiment => self.experiment(Experiment::needs_code).map(|found| {
                let verb = if found.script.is_some() { "Mend" } else { "Write" };
                Task::new(Role::Coder, Focus::Experiment(found.id), format!("{verb} the script of {}.", found.id))
            }),
            Phase::RunExperiment => self.experiment(|found| self.may_run(found)).map(|found| Task {
                phase,
                role: None,
                text: format!("Run {}.", found.id),
                focus: Focus::Experiment(found.id),
            }),
            Phase::AnalyzeResult => self.analysis(),
            Phase::ClaimAudit => auditable(self.state).next().map(|_| Task::audit()),
            Phase::DraftPaper => self.writing(),
            Phase::RenderPaper => None,
        })
    }

    fn general(&self, phase: Phase) -> Option<Task> {
        let state = self.state;
        let task = |role, text: &str| Some(Task::new(role, Focus::General, text));
        let unseen_by = |role| state.pace.last_accepted > self.last_turn(role) && missing_sections(state).is_empty();
        match phase {
            Phase::LiteratureSearch if self.world.can_search || self.last_turn(Role::Scout) == 0 => task(
                Role::Scout,
                "Find and score the papers that matter most to the question and are not yet in the library.",
            ),
            Phase::LiteratureSearch if !state.sources.is_empty() => {
                task(Role::DeepReader, "Search the library for what the question still needs, and take notes.")
            }
            Phase::OpenQuestionMap
                if state.notes.is_empty() || self.last_turn(Role::Synthesizer) > self.last_turn(Role::Planner) =>
            {
                task(
                    Role::Planner,
                    "Bring the plan up to date with what is known and what the constitution still needs.",
                )
            }
            Phase::OpenQuestionMap => {
                task(Role::Synthesizer, "Say what the notes establish, and record what remains open.")
            }
            Phase::Hypothesis => match state.untested.get_max().and_then(|id| state.hypotheses.get(id)) {
                Some(found)
                    if found.objections.is_empty()
                        && self.last_turn(Role::Theorist) > self.last_turn(Role::Provocateur) =>
                {
                    Some(Task::new(Role::Provocateur, Focus::Hypothesis(found.id), format!("Attack {}.", found.id)))
                }
                _ => {
                    task(Role::Theorist, "State the falsifiable hypothesis whose test would best advance the question.")
                }
            },
            Phase::AnalyzeResult if state.pace.results > 0 || !state.notes.is_empty() => {
                task(Role::Analyst, "Record the claims that the results and notes support and the paper still lacks.")
            }
            Phase::ClaimAudit if unseen_by(Role::Critic) => {
                task(Role::Critic, "Referee the paper, and turn each objection into a task.")
            }
            Phase::DraftPaper if unseen_by(Role::CoherenceReviewer) => task(
                Role::CoherenceReviewer,
                "Check that the paper reads as one argument, and turn each break into a task.",
            ),
            Phase::DraftPaper if unseen_by(Role::Editor) => {
                task(Role::Editor, "Run the linters and mend what they find.")
            }
            Phase::RenderPaper if state.needs_render() => Some(Task::render()),
            _ => None,
        }
    }

    fn last_turn(&self, role: Role) -> u32 {
        self.state.pace.last_turn.get(&role).copied().unwrap_or(0)
    }

    fn has_input(&self, role: Role) -> bool {
        let state = self.state;
        match role {
            Role::DeepReader => !state.sources.is_empty(),
            Role::Coder => !state.experiments.is_empty(),
            Role::FigureStylist => state.pace.results > 0,
            Role::Analyst => state.pace.results > 0 || !state.sources.is_empty(),
            Role::PaperWriter => !state.supported.is_empty(),
            Role::Critic | Role::Editor | Role::CoherenceReviewer => !state.sections.is_empty(),
            _ => true,
        }
    }

    fn experiment(&self, wanted: impl Fn(&Experiment) -> bool) -> Option<&'a Experiment> {
        let idle = self.state.open_experiments.iter().filter(|id| !self.state.jobs.contains_key(*id));
        idle.filter_map(|id| self.state.experiments.get(id)).map(AsRef::as_ref).find(|found| wanted(found))
    }

    fn may_run(&self, experiment: &Experiment) -> bool {
        experiment.needs_run()
            && (experiment.approved || !self.state.options.approve_experiments)
            && !self.world.lacking_inputs.contains(&experiment.id)
    }

    pub fn awaits_approval(&self) -> bool {
        self.state.options.approve_experiments
            && self.experiment(|found| found.needs_run() && !found.approved).is_some()
    }

    fn literature(&self) -> Option<Task> {
        if let Some(want) = self.state.wants.front() {
            return Some(Task::new(Role::Scout, Focus::Want, format!("The deep-reader wants: {want}")));
        }
        let unread = self.state.unread.iter().filter_map(|id| self.state.sources.get(id));
        let best = unread.min_by_key(|source| std::cmp::Reverse(source.score.unwrap_or(RELEVANT)))?;
        Some(Task::new(
            Role::DeepReader,
            Focus::Source(best.id),
            format!("Read {} and take notes on what bears on the question.", best.id),
        ))
    }

    fn analysis(&self) -> Option<Task> {
        if let Some(found) = self.experiment(Experiment::needs_analysis) {
            return Some(Task::new(
                Role::Analyst,
                Focus::Experiment(found.id),
                format!("Analyse the result of {}.", found.id),
            ));
        }
        let text = "Record the claims about earlier work that the notes support and the paper needs.";
        (self.state.pace.fresh_notes > 0).then(|| Task::new(Role::Analyst, Focus::General, text))
    }

    fn writing(&self) -> Option<Task> {
        let state = self.state;
        let task = |section, text| Some(Task::new(Role::PaperWriter, Focus::Section(section), text));
        let newest = state.supported.get_max().and_then(|id| state.claims.get(id))?;
        if let Some(section) = missing_sections(state).first() {
            return task(*section, format!("Write the {section} section."));
        }
        let refused = state.manuscript().find(|block| block.review.is_rejected() && block.stage.is_some());
        if let Some(block) = refused {
            return task(block.section, format!("Mend or remove the refused blocks of the {} section.", block.section));
        }
        let unseen = newest.stage.is_none_or(|stage| stage >= self.last_turn(Role::PaperWriter));
        if unseen && !state.placed_claims().contains(&newest.id) {
            return task(
                Section::Results,
                "Work the supported claims that the paper does not yet use into it.".to_owned(),
            );
        }
        None
    }
}
