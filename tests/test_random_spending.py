"""No mix of prices, models, lanes, errors and interruptions passes a cap, by the ledger or by the provider's bill."""

import random
import subprocess
import threading
import time
from collections import Counter

import pytest

from support import study
from support.model import PROVIDERS, ScriptedModel, Turn
from support.replies import Answer, Call, Failure, Reply, Silence, Stream, finish
from support.tour import ROLES
from support.waiting import wait_for
from support.workspace import Project, Workspace

MODELS = ["main", "second", "third"]
FATES = {"usual": 60, "long": 10, "cut": 7, "broken": 4, "busy": 8, "busy stream": 2, "refused": 1, "prose": 3}
INTERRUPTIONS = ["pause", "terminate", "kill"]
ENDS = ("complete", "exhausted")
MOST_RESUMES = 20
ROUNDING = 1e-9


class Provider:
    """Bills each request that it accepts, whether or not the reply arrives."""

    def __init__(self, chance: random.Random, name: str) -> None:
        self.chance, self.name, self.lock = chance, name, threading.Lock()
        rates = [round(10 ** chance.uniform(-1, 1.3), 2) for _ in MODELS]
        self.prices = {
            model: (rate, rate * chance.choice([1, 4, 8])) for model, rate in zip(MODELS, rates, strict=True)
        }
        self.bytes_per_token = chance.uniform(3.5, 5)
        self.usd, self.tokens = 0.0, 0
        self.fates: Counter[str] = Counter()
        self.holds_calls = False

    @property
    def settings(self) -> dict[str, str]:
        prices = (f"{self.name}/{model}={rates[0]},{rates[1]}" for model, rates in self.prices.items())
        return {"WARRANT_MODEL": f"{self.name}/main", "WARRANT_MODEL_PRICES": ";".join(prices)}

    def answer(self, turn: Turn) -> Answer:
        with self.lock:
            [fate] = ["held"] if self.holds_calls else self.chance.choices(list(FATES), list(FATES.values()))
            self.fates[fate] += 1
            if fate == "busy":
                return Failure(self.chance.choice([429, 500, 529]), headers={"Retry-After": "0"})
            if fate == "busy stream":
                return Stream([{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}])
            read = int(turn.size / self.bytes_per_token)
            written = turn.room if fate in ("long", "cut", "broken", "held") else self.chance.randint(1, 600)
            rates = self.prices[turn.body["model"]]
            self.usd += (read * rates[0] + written * rates[1]) / 1e6
            self.tokens += read + written
            delay = self.chance.uniform(0, 0.02)
        if fate == "held":
            return Silence()
        # So that the lanes' calls overlap.
        time.sleep(delay)
        usual = [] if fate in ("cut", "refused", "prose") else study.review(turn)
        assert isinstance(usual, Call | list)
        return Reply(
            [usual] if isinstance(usual, Call) else usual,
            text="Well." if fate == "prose" else "",
            thinking="Hm.",
            refusal="No." if fate == "refused" else "",
            cut_off=fate == "cut",
            broken=fate == "broken",
            input_tokens=read,
            output_tokens=written,
        )


def interrupt(project: Project, provider: Provider, how: str, after: int) -> None:
    """Runs for about so many calls, and stops while at least one is under way."""
    running = project.workspace.spawn("run", project, "--no-wait")
    calls, held = provider.fates.total() + after, provider.fates["held"]
    wait_for(lambda: provider.fates.total() >= calls or running.poll() is not None, "the calls")
    provider.holds_calls = True
    wait_for(lambda: provider.fates["held"] > held or running.poll() is not None, "a call to hold")
    if how == "pause":
        project.do("pause", code=None)
    else:
        getattr(running, how)()
    running.wait(60)
    provider.holds_calls = False


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(4, 100))])
def test_spending_never_passes_a_cap(warrant: Workspace, model: ScriptedModel, seed: int) -> None:
    chance = random.Random(seed)
    provider = Provider(random.Random(chance.random()), chance.choice(PROVIDERS))
    model.otherwise = provider.answer
    warrant.env |= provider.settings
    usd = round(provider.prices["main"][1] * 10 ** chance.uniform(-1.7, -0.3), 4)
    tokens = chance.choice([chance.randint(20_000, 400_000), 10**9])
    lanes = chance.choice([1, 2, 4, 8])
    project = study.with_source(warrant, max_usd=usd, max_tokens=tokens, parallel_stages=lanes, stall_limit=0)
    roles = chance.sample(sorted(ROLES), 6)
    project.do("set", *(f"--role-model={role}={provider.name}/{chance.choice(MODELS)}" for role in roles))
    workers = sorted(ROLES - {"auditor", "surveyor"})
    study.plan(project, *(f"({chance.choice(workers)}) Consider {study.word(task)}." for task in range(24)))

    def check() -> None:
        status = project.status()
        assert max(provider.usd, status["spent_usd"]) <= usd + ROUNDING
        assert max(provider.tokens, status["spent_tokens"]) <= tokens

    for how in chance.choices(INTERRUPTIONS, k=chance.randint(0, 3)):
        if project.status()["status"] != "complete":
            interrupt(project, provider, how, chance.randint(0, 8))
            check()
    # A refusal or endless thought stops the run, and the user resumes it.
    for _ in range(MOST_RESUMES):
        if project.status()["status"] in ENDS:
            break
        project.do("run", "--no-wait", code=None)
    check()
    status = project.status()
    assert status["status"] in ENDS, status
    assert status["spent_usd"] >= provider.usd - ROUNDING, "the ledger hides a part of the bill"
    share = max(status["spent_usd"] / usd, status["spent_tokens"] / tokens)
    print(f"seed {seed}: {status['status']} at {share:.3f} of a cap, after {provider.fates.total()} calls")


@pytest.mark.long
def test_a_kill_while_lanes_trade_room_under_the_cap_passes_no_cap(warrant: Workspace, model: ScriptedModel) -> None:
    """Each call reserves a third of the cap, so one can begin only in the room that another has just left."""
    warrant.env |= {"WARRANT_MODEL": "anthropic/scripted", "WARRANT_MODEL_PRICE": "10,200"}
    for attempt in range(60):
        project = warrant.new(max_usd=9, parallel_stages=8, stall_limit=0)
        study.plan(project, *(f"(theorist) Consider {study.word(task)}." for task in range(24)))
        fatal = len(model.turns) + 4 + attempt % 10
        running = warrant.spawn("run", project)

        def answer(turn: Turn, running: "subprocess.Popen[str]" = running, fatal: int = fatal) -> Answer:
            if len(model.turns) >= fatal:
                running.kill()
            return finish()

        model.otherwise = answer
        running.wait(60)
        model.otherwise = lambda turn: finish()
        assert project.run(1)["spent_usd"] <= 9
