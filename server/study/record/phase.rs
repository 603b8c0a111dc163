//! The phases of research, and the roles that work in them.

use crate::text::named_enum;

named_enum!(Phase {
    LiteratureSearch = "literature_search",
    OpenQuestionMap = "open_question_map",
    Hypothesis = "hypothesis",
    ExperimentDesign = "experiment_design",
    CodeExperiment = "code_experiment",
    RunExperiment = "run_experiment",
    AnalyzeResult = "analyze_result",
    ClaimAudit = "claim_audit",
    DraftPaper = "draft_paper",
    RenderPaper = "render_paper",
});

named_enum!(Role {
    Scout = "scout",
    DeepReader = "deep-reader",
    Synthesizer = "synthesizer",
    Planner = "planner",
    Theorist = "theorist",
    Provocateur = "provocateur",
    Designer = "designer",
    Coder = "coder",
    FigureStylist = "figure-stylist",
    Analyst = "analyst",
    Auditor = "auditor",
    Critic = "critic",
    Surveyor = "surveyor",
    PaperWriter = "paper-writer",
    Editor = "editor",
    CoherenceReviewer = "coherence-reviewer",
});

impl Phase {
    pub fn following(self) -> Self {
        Self::ALL[(self as usize + 1) % Self::ALL.len()]
    }
}

impl Role {
    pub fn phase(self) -> Phase {
        match self {
            Self::Scout | Self::DeepReader => Phase::LiteratureSearch,
            Self::Synthesizer | Self::Planner => Phase::OpenQuestionMap,
            Self::Theorist | Self::Provocateur => Phase::Hypothesis,
            Self::Designer => Phase::ExperimentDesign,
            Self::Coder | Self::FigureStylist => Phase::CodeExperiment,
            Self::Analyst => Phase::AnalyzeResult,
            Self::Auditor | Self::Critic | Self::Surveyor => Phase::ClaimAudit,
            Self::PaperWriter | Self::Editor | Self::CoherenceReviewer => Phase::DraftPaper,
        }
    }

    /// How hard the role thinks, unless the user says otherwise.
    pub fn default_effort(self) -> &'static str {
        match self {
            Self::Theorist | Self::Designer | Self::Coder | Self::Auditor | Self::Surveyor => "high",
            Self::Scout => "low",
            _ => "medium",
        }
    }

    /// The controller alone calls the auditor and the surveyor, so that no author words their task.
    pub fn takes_plan_tasks(self) -> bool {
        !matches!(self, Self::Auditor | Self::Surveyor)
    }
}
